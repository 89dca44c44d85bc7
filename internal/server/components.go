package server

import (
	"context"
	"errors"
	"time"

	"github.com/svcmap/svcmap/internal/feeds/kafka"
	"github.com/svcmap/svcmap/internal/feeds/upload"
	"github.com/svcmap/svcmap/internal/server/pipeline"
)

// sharedShards is the number of lanes that each stage has in a new store that members can share.
const sharedShards = 16

func nothingToStop(context.Context) error { return nil }

func (s *Server) startPipeline(ctx context.Context) (stop, error) {
	shares := s.config.shares()
	limits := s.config.Ingest
	config := pipeline.Config{
		Store: s.store, Directory: s.directory, Metrics: s.metrics, Logger: s.config.Logger, Now: s.config.Now,
		Shards: sharedShards, Memory: int(shares.caches), Credit: int(shares.credit), WriteRate: int(s.config.WriteRate),
		Mappings: s.config.IPC.Mappings, Blobs: s.blobs, History: s.config.History,
	}
	limits.Buffers = shares.bodies
	if len(s.config.Stores) == 0 {
		config.Shards = 1
		limits.TempDir = s.config.DataDir
		limits.Room = s.admin.Room
	}
	if s.config.clustered() {
		var err error
		if config.Network, err = s.clusterNetwork(ctx); err != nil {
			return nil, err
		}
	}
	s.pipeline = pipeline.New(config)
	s.pipeline.Env.Rewinds = &s.rewinds.log
	member := upload.Member{Env: s.pipeline.Env, Source: s.pipeline.Source, Settle: s.pipeline.Settle}
	s.receiver = upload.NewReceiver(member, limits)
	s.addOperator()
	s.addWatches()
	return s.stopPipeline, s.pipeline.Start(ctx)
}

// stopPipeline only warns if work is left over, because that stays in the store for whoever comes next.
func (s *Server) stopPipeline(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, s.config.StopTimeout/4)
	defer cancel()
	err := s.pipeline.Env.Member.Leave(limited)
	if !s.config.clustered() {
		err = errors.Join(err, s.pipeline.Settle(limited))
	}
	if err != nil {
		s.config.Logger.Warn("stopping with work left in the store", "error", err)
	}
	return s.pipeline.Stop(ctx)
}

// reviewClaims leaves the work to one member.
func (s *Server) reviewClaims(context.Context) (stop, error) {
	return s.every(time.Minute, func(ctx context.Context) {
		if !s.pipeline.Env.Member.Owns("claims", "") {
			return
		}
		if err := s.receiver.Review(ctx); err != nil && ctx.Err() == nil {
			s.config.Logger.Warn("old idempotency keys are still stored; trying again later", "error", err)
		}
	}), nil
}

func (s *Server) consumeKafka(context.Context) (stop, error) {
	consumer, err := kafka.New(kafka.Config{
		Topics: s.config.Kafka, Group: s.config.KafkaGroup, Options: s.config.Input,
		Source: s.pipeline.Source, Env: s.pipeline.Env, Metrics: s.metrics,
	})
	if err != nil {
		return nil, err
	}
	s.consumer.Store(consumer)
	return s.background("kafka", s.rewinds.restarting(consumer.Run)), nil
}
