package arrowmeta_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/tools/internal/files/arrowmeta"
)

var milliseconds = &arrow.DurationType{Unit: arrow.Millisecond}

func sampleMessage() []byte {
	payload := ipc.GetSchemaPayload(arrow.NewSchema([]arrow.Field{
		{Name: "spans", Type: arrow.MapOf(extensions.NewUUIDType(), milliseconds)},
		{Name: "runs", Type: arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, milliseconds)},
	}, nil), memory.DefaultAllocator)
	return payload.Meta().Bytes()
}

func TestFromMessage(t *testing.T) {
	fields, err := arrowmeta.FromMessage(sampleMessage())
	require.NoError(t, err)
	require.Equal(t, []arrowmeta.Field{
		{Name: "spans", Parts: []arrowmeta.Field{{Name: "key", Extension: "arrow.uuid"}, {Name: "value", Duration: milliseconds}}},
		{Name: "runs", Duration: milliseconds},
	}, fields)
}

func FuzzFromMessage(f *testing.F) {
	var count func([]arrowmeta.Field) int
	count = func(fields []arrowmeta.Field) int {
		total := len(fields)
		for _, field := range fields {
			total += count(field.Parts)
		}
		return total
	}
	f.Add(sampleMessage())
	f.Fuzz(func(t *testing.T, message []byte) {
		fields, _ := arrowmeta.FromMessage(message)
		require.LessOrEqual(t, count(fields), len(message)/4, "each field takes an offset")
	})
}
