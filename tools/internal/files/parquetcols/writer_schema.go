package parquetcols

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/arrowmeta"
)

// Writers store a type that Parquet lacks as plain integers or bytes, and say what it is in a schema of their own.
const (
	arrowSchemaKey = "ARROW:schema"
	sparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata"
)

// applyWriterSchemas gives columns the meanings that only the writer's own schema records.
func applyWriterSchemas(columns []*node, pairs metadata.KeyValueMetadata) error {
	root := &node{kind: schema.Struct, parts: columns}
	if encoded := pairs.FindValue(arrowSchemaKey); encoded != nil {
		fields, err := arrowFields(*encoded)
		if err != nil {
			return err
		}
		if err := root.apply(arrowmeta.Field{Parts: fields}, ""); err != nil {
			return err
		}
	}
	if encoded := pairs.FindValue(sparkSchemaKey); encoded != nil {
		var parsed any
		if json.Unmarshal([]byte(*encoded), &parsed) == nil { // before Spark 1.2 it was not JSON, and had no such types
			return root.apply(sparkField("", parsed), "")
		}
	}
	return nil
}

// apply uses a description only where it fits what is stored, since a tool that rewrites a file may keep stale
// metadata.
func (n *node) apply(described arrowmeta.Field, path string) error {
	if described.Foreign != "" && n.isUnannotated() {
		return noColumnFor(path, described.Foreign)
	}
	if described.Duration != nil && n.scalar == arrow.PrimitiveTypes.Int64 {
		n.scalar = described.Duration
	}
	n.extension = cmp.Or(n.extension, described.Extension)

	byName := make(map[string]arrowmeta.Field, len(described.Parts))
	for _, part := range described.Parts {
		byName[part.Name] = part
	}
	for i, part := range n.parts {
		partDescribed := byName[part.name]
		partPath := strings.TrimPrefix(path+"."+part.name, ".")
		if n.kind != schema.Struct && len(described.Parts) == len(n.parts) {
			partDescribed = described.Parts[i]
			partPath = path
		}
		if err := part.apply(partDescribed, partPath); err != nil {
			return err
		}
	}
	return nil
}

// isUnannotated reports whether a node is stored in one of the forms that writers give to types that Parquet lacks.
func (n *node) isUnannotated() bool {
	return n.kind == schema.Struct || n.scalar != nil && (arrow.IsInteger(n.scalar.ID()) || n.scalar.ID() == arrow.FIXED_SIZE_BINARY)
}

// arrowFields parses an IPC message in base64. A length comes first and, since Arrow 0.15, a marker before that.
func arrowFields(encoded string) ([]arrowmeta.Field, error) {
	const marker, lengthBytes = "\xff\xff\xff\xff", 4
	framed, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	framed = bytes.TrimPrefix(framed, []byte(marker))
	if err != nil || len(framed) < lengthBytes {
		return nil, errors.New("its Arrow schema is not a message in base64")
	}
	return arrowmeta.FromMessage(framed[lengthBytes:])
}

// sparkField outlines a type in Spark's JSON, which is a name or an object.
func sparkField(name string, sparkType any) arrowmeta.Field {
	field := arrowmeta.Field{Name: name}
	switch t := sparkType.(type) {
	case string:
		switch {
		case t == "variant", strings.HasPrefix(t, "interval year"), strings.HasPrefix(t, "interval month"):
			field.Foreign = "Spark's " + strings.ToUpper(t)
		case strings.HasPrefix(t, "interval "): // of days, hours, minutes or seconds
			field.Duration = &arrow.DurationType{Unit: arrow.Microsecond}
		}
	case map[string]any:
		switch t["type"] {
		case "udt":
			return sparkField(name, t["sqlType"])
		case "array":
			field.Parts = []arrowmeta.Field{sparkField("", t["elementType"])}
		case "map":
			field.Parts = []arrowmeta.Field{sparkField("", t["keyType"]), sparkField("", t["valueType"])}
		case "struct":
			members, _ := t["fields"].([]any)
			for _, member := range members {
				described, _ := member.(map[string]any)
				field.Parts = append(field.Parts, sparkField(fmt.Sprint(described["name"]), described["type"]))
			}
		}
	}
	return field
}
