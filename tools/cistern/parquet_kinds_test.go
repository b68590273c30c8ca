package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cistern/cistern/internal/testenv"
)

func TestParquetThatIsEasyToMisread(t *testing.T) {
	for arguments, want := range map[string]string{
		"legacy-nested-lists --key id": `{"id":1,"aa":[[1,2],[3]]}`,
		"legacy-calendar --key id": `{"id":1,"d":"0001-01-01","t":"0001-01-01T00:00:00Z"} ` +
			`{"id":2,"d":"1500-06-15","t":"1899-01-01T00:00:00Z"}`,
		"spark-2-dates --key id":                              `{"id":1,"d":"1000-01-01"} {"id":2,"d":"0001-01-01"}`,
		"time-units/dur --key id --type t=string":             `{"id":1,"t":"PT90S"} {"id":2,"t":"PT90S"}`,
		"time-units/dur/a.parquet --key id --type t=int64":    `{"id":1,"t":90000000}`,
		"time-units/time.parquet --key id --type time=string": `{"id":1,"time":"01:02:03"} {"id":2,"time":null} {"id":3,"time":"23:59:00"}`,
		"opaque-binary/uuid.parquet --key id":                 `{"id":"0f8fad5b-d9cb-469f-a165-70867728950e","v":"x"}`,
		"pandas-range-index --key user_id": `{"sku":"a","v":1.5,"user_id":101} {"sku":"b","v":2.5,"user_id":102} ` +
			`{"sku":"c","v":3.5,"user_id":103}`,
		"decimal-delta-encoding --key id":      `{"id":1,"price":"1.25"} {"id":2,"price":"-2.50"}`,
		"empty-v2-page --row-number n --key n": `{"n":1,"v":null} {"n":2,"v":null}`,
		"null-list-part/parts --key id":        `{"id":1,"v":null,"l":[]} {"id":2,"v":5,"l":[1]}`,
	} {
		words := strings.Fields(arguments)
		dir := buildTable(t, testenv.Data(t, "inputs/"+words[0]), words[1:]...)
		assert.Equal(t, strings.Fields(want), strings.Fields(succeed(t, "scan", dir)), arguments)
	}
}

func TestParquetThatMustBeRefused(t *testing.T) {
	for arguments, want := range map[string]string{
		"page-checksum":                 `column "amount": the page at byte 60: it does not match its checksum`,
		"time-units/dur":                "no column type holds duration[us]; pass --type t=int64",
		"time-units/dur --type t=int64": "so their counts cannot share a column",
		"time-units/time.parquet":       "--type time=string",
		"opaque-binary/int128.parquet":  `column "i128": no column type holds Int128`,
	} {
		words := strings.Fields(arguments)
		build := []string{"build", testenv.Data(t, "inputs/"+words[0]), "--to", filepath.Join(t.TempDir(), "t"), "--key", "id"}
		cistern(t, append(build, words[1:]...)...).fails(t, exitUsage, want)
	}
}

func TestUUIDKeys(t *testing.T) {
	path := testenv.Data(t, "inputs/opaque-binary/uuid.parquet")
	assert.Contains(t, succeed(t, "get", buildTable(t, path, "--key", "id"), "0f8fad5b-d9cb-469f-a165-70867728950e"), `"v":"x"`)

	binary := buildTable(t, path, "--key", "id", "--type", "id=binary")
	succeed(t, "build", path, "--to", binary, "--append")
	assert.Equal(t, []string{"D4+tW9nLRp+hZXCGdyiVDg=="}, field(t, succeed(t, "scan", binary), "id"))
}
