package cell_test

import (
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/bind"
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/tabletest"
	"github.com/cistern/cistern/schema"
)

func TestDecimalText(t *testing.T) {
	const refused = ""
	for text, want := range map[string]string{
		"0": "0.00", "-0.000": "0.00", "0e99": "0.00", ".5": "0.50", "5.": "5.00", "+1.5E2": "150.00", "-12500e-4": "-1.25",
		"00999.990": "999.99", "-0.01": "-0.01", "1000": refused, "0.001": refused, "1e3": refused, "1e99999": refused,
		"": refused, ".": refused, "-": refused, "1e": refused, "1.2.3": refused, "-+1": refused, "1 000": refused, "NaN": refused, "1_0": refused,
	} {
		decimal := schema.DecimalOf(5, 2)
		c, err := cell.ParseDecimal(text, &decimal)
		if want == refused {
			require.ErrorIs(t, err, errs.ErrInvalid, text)
			continue
		}
		require.NoError(t, err)
		require.Equal(t, want, cell.FormatDecimal(&c, &decimal))
	}
}

func FuzzDecimal(f *testing.F) {
	for _, text := range []string{"-12.50", "1.5e3", "-18446744073709551616", "99999999999999999999999999999999999999", "999999999999999999"} {
		for _, precision := range []uint8{18, 19, 38} {
			f.Add(text, precision, uint8(len(text)%3))
		}
	}
	f.Fuzz(func(t *testing.T, text string, precision, scale uint8) {
		precision = min(max(precision, 1), schema.MaxPrecision)
		decimal := schema.DecimalOf(int(precision), int(min(scale, precision)))
		c, err := cell.ParseDecimal(text, &decimal)
		if err != nil {
			require.ErrorIs(t, err, errs.ErrInvalid)
			return
		}
		require.True(t, cell.Valid(&decimal, &c))
		exact, ok := new(big.Rat).SetString(text)
		require.True(t, ok)
		got, _ := new(big.Rat).SetString(cell.FormatDecimal(&c, &decimal))
		require.Zero(t, exact.Cmp(got))
	})
}

func FuzzNested(f *testing.F) {
	column := &tabletest.Columns(f, "v",
		"list<struct<a:map<string,float32>,b:list<decimal(20,2) not null>,c:bool,d:date,e:float64,f:binary,g:uint64,h:timestamp>>")[0]
	seed, err := bind.Cell([]any{nil, map[string]any{}, map[string]any{
		"a": map[string]any{"x": 1.5, "y": nil}, "b": []string{"-1.25"}, "c": true, "d": time.Unix(0, 0), "e": 2.5, "f": "f", "g": 7, "h": time.Unix(1, 0),
	}}, column)
	require.NoError(f, err)
	f.Add(seed.Bytes)
	f.Fuzz(func(t *testing.T, data []byte) {
		c := cell.Cell{Bytes: data}
		if !cell.Valid(&column.Type, &c) {
			return
		}
		// A varint may be padded, so the first encoding need not equal the input.
		first, err := bind.Cell(cell.Value(&c, &column.Type), column)
		require.NoError(t, err)
		require.True(t, cell.Valid(&column.Type, &first))
		second, err := bind.Cell(cell.Value(&first, &column.Type), column)
		require.NoError(t, err)
		require.Equal(t, first, second)
	})
}
