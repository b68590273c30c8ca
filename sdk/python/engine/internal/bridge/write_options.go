package bridge

import (
	"cmp"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/iox"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/writer"
)

type writeOptions struct {
	Key          []string           `json:"key"`
	PartitionKey []string           `json:"partition_key"`
	Partitioner  schema.Partitioner `json:"partitioner"`
	Partitions   int                `json:"partitions"`
	OnDuplicate  string             `json:"on_duplicate"`
	Compression  schema.Compression `json:"compression"`
	BlockSize    size               `json:"block_size"`
	Memory       size               `json:"memory"`
	TempDir      string             `json:"temp_dir"`
	Incremental  bool               `json:"incremental"`
	Append       bool               `json:"append"`
	Compact      bool               `json:"compact"`
	Stream       string             `json:"stream"`
	Batch        int64              `json:"batch"`
	Metadata     map[string]string  `json:"metadata"`
	Edition      string             `json:"edition"`
	Expect       map[string]string  `json:"expect"`
	Base         *int64             `json:"base"`
	Publish      bool               `json:"publish"`
	Force        bool               `json:"force"`
}

var duplicateChoices = map[string]writer.Duplicates{"error": writer.Fail, "first": writer.KeepFirst, "last": writer.KeepLast}

func (o *writeOptions) forWriter() (writer.Options, error) {
	onDuplicate, ok := duplicateChoices[o.OnDuplicate]
	var err error
	if !ok {
		err = errs.Invalid("on_duplicate is %q, but must be error, first or last", o.OnDuplicate)
	}
	return writer.Options{
		Key:          o.Key,
		PartitionKey: o.PartitionKey,
		Partitioner:  o.Partitioner,
		Partitions:   o.Partitions,
		OnDuplicate:  onDuplicate,
		Compression:  o.Compression,
		BlockSize:    int(o.BlockSize),
		Memory:       int64(o.Memory),
		TempDir:      o.TempDir,
		Incremental:  o.Incremental,
		Append:       o.Append,
		NoCompact:    !o.Compact,
		Stream:       o.Stream,
		Batch:        o.Batch,
		Metadata:     o.Metadata,
		Edition:      o.Edition,
		Expect:       o.Expect,
		Base:         o.Base,
		NoPublish:    !o.Publish,
		Force:        o.Force,
	}, cmp.Or(err, iox.CheckTempDir("temp_dir", o.TempDir))
}
