package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/schema"
)

func FuzzKeysFile(f *testing.F) {
	for _, seed := range []string{"[1,\"a\"]\n", "\xff\xfe[\x001\x00]\x00", "[null,{}]\r\n\r\n[]"} {
		f.Add(seed)
	}
	columns := []schema.Column{listed("n", schema.Int8), listed("s", schema.String)}
	f.Fuzz(func(t *testing.T, content string) {
		for batch, err := range (keySource{columns: columns, file: "-"}).batches(t.Context(), strings.NewReader(content)) {
			if err != nil {
				require.ErrorIs(t, err, reader.ErrInvalid)
			}
			for _, key := range batch {
				require.Len(t, key, 2)
				require.False(t, key[0].Null || key[1].Null)
			}
		}
	})
}
