package simulator

import (
	"fmt"
	"io"
	"iter"
	"strconv"
)

// Format is a way to write records.
type Format string

// The formats.
const (
	// AWS is an AWS VPC flow log with the default fields and a header.
	AWS Format = "aws"
	// AWSExtended adds pkt-srcaddr, pkt-dstaddr and tcp-flags.
	AWSExtended Format = "aws-extended"
	// JSON is the native record as JSON lines. It has no NODATA lines.
	JSON Format = "json"
)

// The formats that only Log.Export writes. None has NODATA lines.
const (
	// Hubble has no counts.
	Hubble Format = "hubble"
	// GCP is entries of Cloud Logging as JSON lines, and GCPArray the same as one array.
	GCP      Format = "gcp-vpc"
	GCPArray Format = "gcp-vpc-array"
	// AzureNSG and AzureVNet have a document on each line, as Event Hubs delivers them. AzureNSG1 has no counts.
	AzureNSG1 Format = "azure-nsg-v1"
	AzureNSG  Format = "azure-nsg"
	AzureVNet Format = "azure-vnet"
	// AzureBlob is AzureVNet as one document.
	AzureBlob Format = "azure-vnet-blob"
	NetObserv Format = "netobserv"
	// Goflow2 has a router at each end that logs.
	Goflow2 Format = "goflow2"
	// Zeek and ZeekJSON have one sensor, which sees each hop once.
	Zeek     Format = "zeek"
	ZeekJSON Format = "zeek-json"
)

// Formats lists every format.
func Formats() []Format {
	return []Format{AWS, AWSExtended, JSON, Hubble, GCP, GCPArray, AzureNSG1, AzureNSG, AzureVNet, AzureBlob, NetObserv, Goflow2, Zeek, ZeekJSON}
}

// Counts reports whether the format has bytes and packets.
func (f Format) Counts() bool { return f != Hubble && f != AzureNSG1 }

// LinesAreMessages reports whether any run of lines can be sent as a message of its own.
func (f Format) LinesAreMessages() bool {
	return f != AWSExtended && f != GCPArray && f != AzureBlob && f != Zeek
}

const awsHeader = "version account-id interface-id srcaddr dstaddr srcport dstport protocol packets bytes start end action log-status"

func (f Format) encoder() (header string, encode func([]byte, *record) []byte, err error) {
	switch f {
	case AWS:
		return awsHeader + "\n", appendDefault, nil
	case AWSExtended:
		return awsHeader + " pkt-srcaddr pkt-dstaddr tcp-flags\n", appendExtended, nil
	case JSON:
		return "", appendJSON, nil
	}
	return "", nil, fmt.Errorf("unknown format %q: use %s, %s or %s, or with Export one of %v", f, AWS, AWSExtended, JSON, Formats())
}

func writeRecords(w io.Writer, format Format, records iter.Seq[*record]) error {
	const flushAt = 64 << 10
	header, encode, err := format.encoder()
	if err != nil {
		return err
	}
	buffer := []byte(header)
	for r := range records {
		if buffer = encode(buffer, r); len(buffer) >= flushAt {
			if _, err := w.Write(buffer); err != nil {
				return err
			}
			buffer = buffer[:0]
		}
	}
	_, err = w.Write(buffer)
	return err
}

func text(b []byte, prefix, value string) []byte { return append(append(b, prefix...), value...) }

func number(b []byte, prefix string, value uint64) []byte {
	return strconv.AppendUint(append(b, prefix...), value, 10)
}

func appendDefault(b []byte, r *record) []byte { return append(appendAWS(append(b, '2'), r), '\n') }

func appendExtended(b []byte, r *record) []byte {
	b = appendAWS(append(b, '3'), r)
	if r.outcome == idle {
		return append(b, " - - -\n"...)
	}
	b = text(text(b, " ", r.farSrc), " ", r.farDst)
	return append(number(b, " ", uint64(r.flags)), '\n')
}

// appendAWS appends the default fields that follow the version.
func appendAWS(b []byte, r *record) []byte {
	const captureSeconds = 20
	b = text(b, " 123456789010 ", r.observer)
	if r.outcome == idle {
		b = append(b, " - - - - - - -"...)
	} else {
		b = text(text(b, " ", r.src), " ", r.dst)
		b = number(number(b, " ", uint64(r.srcPort)), " ", uint64(r.dstPort))
		b = number(number(b, " 6 ", r.packets), " ", r.bytes)
	}
	b = number(number(b, " ", uint64(r.start)), " ", uint64(r.start+captureSeconds))
	return append(b, [...]string{accepted: " ACCEPT OK", rejected: " REJECT OK", idle: " - NODATA"}[r.outcome]...)
}

func appendJSON(b []byte, r *record) []byte {
	if r.outcome == idle {
		return b
	}
	b = number(b, `{"time":`, uint64(r.start))
	b = text(text(b, `,"src":"`, r.src), `","dst":"`, r.dst)
	b = number(number(b, `","src_port":`, uint64(r.srcPort)), `,"dst_port":`, uint64(r.dstPort))
	b = number(number(b, `,"protocol":6,"bytes":`, r.bytes), `,"packets":`, r.packets)
	b = text(b, `,"observer":"`, r.observer)
	if r.outcome == rejected {
		return append(b, `","denied":true}`+"\n"...)
	}
	return append(b, "\"}\n"...)
}
