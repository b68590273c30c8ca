package format_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/schema"
)

func FuzzLeaseOf(f *testing.F) {
	f.Add(format.NewMarker(schema.Hold, 7*time.Second))
	f.Add([]byte(`{"lease_ms": 9223372036854775807}`))
	f.Fuzz(func(t *testing.T, marker []byte) {
		lease := format.LeaseOf(marker)
		require.GreaterOrEqual(t, lease, format.MinLease)
		require.LessOrEqual(t, lease, format.MaxLease)
		require.Equal(t, lease, format.LeaseOf(format.NewMarker(schema.Hold, lease)))
	})
}
