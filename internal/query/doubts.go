package query

import (
	"slices"

	"github.com/svcmap/svcmap/internal/layers/flows/flow"
	"github.com/svcmap/svcmap/internal/servicemap"
)

var doubtTexts = []struct {
	doubt               flow.Doubts
	about, reason, text string
}{
	{
		flow.CloseHighPorts, servicemap.AboutDirection, "two_high_ports",
		"a connection may have gone the other way, since either of its two high ports may be the one that listens",
	},
	{
		flow.UnknownRate, servicemap.AboutCounts, "unknown_sampling_rate",
		"packets were sampled at a rate that the records do not give, so there was more traffic",
	},
	{
		flow.SampledRecords, servicemap.AboutCounts, "sampled_records",
		"Google Cloud discards records at a rate that they do not give, so there may have been more traffic",
	},
	{
		flow.RoutersOverlap, servicemap.AboutCounts, "routers_overlap",
		"no set of routers is known to have seen each connection once, so there may have been more traffic",
	},
	{
		flow.RepeatsEstimated, servicemap.AboutCounts, "repeats_estimated",
		"connections were logged more than once, and the share of repeats was estimated from a sample",
	},
	{
		flow.RepeatOrReuse, servicemap.AboutCounts, "repeat_or_reuse",
		"records with the same ports, seconds apart, may be one connection that two sensors saw, or two connections",
	},
	{
		flow.ServiceAndPod, servicemap.AboutCounts, "service_and_pod",
		"traffic with a Kubernetes Service may count again with its pod, under another name or port",
	},
	{
		flow.KeptClientAddress, servicemap.AboutCounts, "kept_client_address",
		"calls that the callee logged as direct may have come through the balancer, and then count twice",
	},
	{
		flow.ObserversEnd, servicemap.AboutCounts, "observers_end",
		"an observer may have been taken for the wrong end, so its traffic may count twice, or not at all",
	},
	{
		flow.SeveralGateways, servicemap.AboutVia, "several_gateways",
		"the caller used several gateways on this port, and no record says which of them carried these calls",
	},
}

func showDoubts(doubts flow.Doubts) (shown []servicemap.Uncertainty) {
	for i := range doubtTexts {
		if d := &doubtTexts[i]; doubts&d.doubt != 0 {
			shown = append(shown, servicemap.Uncertainty{About: d.about, Reason: d.reason, Text: d.text})
		}
	}
	return shown
}

// confirmDirection is for an edge that metrics or traces show, since those know who called.
func confirmDirection(edge *servicemap.Edge) {
	edge.Uncertain = slices.DeleteFunc(edge.Uncertain, func(doubt servicemap.Uncertainty) bool {
		return doubt.About == servicemap.AboutDirection
	})
}
