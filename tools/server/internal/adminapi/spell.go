package adminapi

import (
	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/key"
	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/output"
)

// spell returns a value as the key parameter takes it. A page can show that exactly, which it cannot a JSON number.
func spell(value cell.Cell, t *schema.Type) string {
	if t.Kind == schema.String {
		return string(value.Bytes)
	}
	return output.Display(&value, t)
}

func spellKey(prefix cell.Row, columns []schema.Column) (spelled []string) {
	for i := range prefix {
		spelled = append(spelled, spell(prefix[i], &columns[i].Type))
	}
	return spelled
}

func spellEncodedKey(encoded []byte, columns []schema.Column) []string {
	row := make(cell.Row, len(columns))
	if !key.Decode(row, encoded, columns) {
		return nil
	}
	return spellKey(row, columns)
}
