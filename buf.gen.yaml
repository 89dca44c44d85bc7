version: v2
plugins:
  - local: [go, tool, protoc-gen-go]
    out: .
    opt: paths=source_relative
  # Blocks of sums and links are the bulk of all that is stored; this codec can reuse their memory.
  - local: [go, tool, protoc-gen-go-vtproto]
    out: .
    opt:
      - paths=source_relative
      - features=marshal+size+unmarshal+unmarshal_unsafe+pool
      - pool=github.com/svcmap/svcmap/messages.Sums
      - pool=github.com/svcmap/svcmap/messages.Links
    types: [svcmap.Family, svcmap.Samples, svcmap.Sums, svcmap.Sheet, svcmap.SheetOut, svcmap.SheetIn, svcmap.Calls, svcmap.CallSheet, svcmap.FlowBlock, svcmap.CallBlock, svcmap.Manifest, svcmap.MergedParts, svcmap.Commit, svcmap.Sent, svcmap.SpanChange, svcmap.Pending, svcmap.LaneLedger]
