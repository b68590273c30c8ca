package text_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/cell"
	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// infer surveys values that are separated by |.
func infer(values string, given text.Spelling, habits text.Habits) (text.Finding, error) {
	survey := text.NewSurvey(given)
	for i, value := range strings.Split(values, "|") {
		survey.Observe([]byte(value), text.Place{File: "f", Line: int64(i + 1)})
	}
	habits.Learn(survey)
	return survey.Infer(habits)
}

func TestInfer(t *testing.T) {
	semicolons := text.Habits{SemicolonSeparated: true}
	for _, c := range []struct {
		values           string
		given            text.Spelling
		habits           text.Habits
		typ, first, note string
	}{
		{values: "1|0|-5", typ: "int64", first: "1"},
		{values: "True|FALSE", typ: "bool", first: "true"},
		{values: "yes|no", typ: "string", first: "yes"},
		{values: "NA|NaN|Inf", typ: "string", first: "NA"},
		{values: "Nan|Inf", typ: "string", first: "Nan"},
		{values: "1|0.5|NaN|1e3", typ: "float64", first: "1"},
		{values: "10|02", typ: "string", first: "10", note: `"02" (f line 2)`},
		{values: "+4412345678", typ: "string", first: "+4412345678", note: "keep its spelling"},
		{values: "555 123 456", typ: "string", first: "555 123 456", note: "keep its spelling"},
		{values: "12e999|1", typ: "string", first: "12e999", note: "not a number"},
		{values: "18446744073709551615|1", typ: "uint64", first: "18446744073709551615"},
		{values: "18446744073709551615|-1", typ: "string", first: "18446744073709551615", note: "does not fit int64"},
		{values: "18446744073709551616", typ: "string", first: "18446744073709551616", note: "does not fit int64"},
		{values: "9007199254740993|0.5", typ: "decimal(38,1)", first: "9007199254740993.0", note: "would round"},
		{values: "9007199254740993|1e+3", typ: "string", first: "9007199254740993", note: "would round"},
		{values: "0.30000000000000004", typ: "float64", first: "0.30000000000000004"},
		{values: "0.10000000000000001|1.000000000000000056e-01", typ: "float64", first: "0.1"},
		{values: "99999999999999.99", typ: "decimal(38,2)", first: "99999999999999.99", note: "would round"},
		{values: "9007199254740993.0|1", typ: "decimal(38,1)", first: "9007199254740993.0", note: "would round"},
		{values: "1.00000000000000000001e5", typ: "string", first: "1.00000000000000000001e5", note: "would round"},
		{values: "0.12345678901234567890123|NaN", typ: "string", first: "0.12345678901234567890123", note: "would round"},
		{values: "12E3|1234|1e5", typ: "string", first: "12E3", note: `if "12E3" (f line 1) is a number`},
		{values: "1e+02|1234", typ: "float64", first: "100"},
		{values: "10.200.100.100|192.168.100.200", habits: semicolons, typ: "string", first: "10.200.100.100", note: "--type"},
		{values: "1.200.100.100|1.999.000", habits: semicolons, typ: "int64", first: "1200100100", note: "decimal mark"},
		{values: "1.234", typ: "float64", first: "1.234"},
		{values: "1.234|2,5", habits: semicolons, typ: "float64", first: "1234", note: `"," as its decimal mark`},
		{values: "1,234|2.5", typ: "float64", first: "1234", note: `"." as its decimal mark`},
		{values: "1.234", habits: text.Habits{Commas: true}, typ: "int64", first: "1234", note: "decimal mark"},
		{values: "1,234", given: text.Spelling{DecimalMark: ','}, typ: "float64", first: "1.234"},
		{values: "1,5|2,3", habits: text.Habits{Points: true, CommaSeparated: true}, typ: "string", first: "1,5", note: "--type"},
		{values: "192.168.100.200", typ: "string", first: "192.168.100.200", note: "--type"},
		{values: "(2.50)|3", typ: "float64", first: "-2.5", note: "negative"},
		{values: "(2)|3", typ: "string", first: "(2)", note: "--type"},
		{values: "01/02/2024|13/02/2024", typ: "date", first: "2024-02-01 00:00:00"},
		{values: "01/02/2024|02/13/2024", typ: "date", first: "2024-01-02 00:00:00"},
		{values: "13/02/2024|02/13/2024", typ: "string", first: "13/02/2024", note: "not a date like the others"},
		{values: "01/02/03", typ: "string", first: "01/02/03", note: "--date-order"},
		{values: "2024.1.5|2024.10.12", typ: "string", first: "2024.1.5", note: "version numbers"},
		{values: "2024.1.5", given: text.Spelling{DateOrder: text.YMD}, typ: "date", first: "2024-01-05 00:00:00"},
		{values: "2024.01.05", typ: "date", first: "2024-01-05 00:00:00"},
		{values: "01/02/03", given: text.Spelling{DateOrder: text.YMD}, typ: "date", first: "2001-02-03 00:00:00"},
		{values: "2024-01-02|2024-01-02 03:04", typ: "timestamp_ntz", first: "2024-01-02 00:00:00"},
		{values: "2024-01-02T03:04:05+01", typ: "timestamp", first: "2024-01-02 02:04:05"},
		{values: "2024-01-02T03:04Z|2024-01-02 03:04", typ: "string", first: "2024-01-02T03:04Z", note: "has none"},
		{values: "2024-01-02 03:04:05.1234567", typ: "string", first: "2024-01-02 03:04:05.1234567", note: "--drop-nanos"},
		{values: "2024-01-02 03:04:05.1234567", given: text.Spelling{DropNanos: true}, typ: "timestamp_ntz", first: "2024-01-02 03:04:05.123456"},
		{values: "14A" + strings.Repeat("|1", 5000), typ: "string", first: "14A", note: `"14A" (f line 1)`},
		{values: strings.Repeat("1|", 5000) + "1;2", typ: "string", first: "1", note: `"1;2" (f line 5001)`},
	} {
		t.Run(c.values[:min(len(c.values), 40)], func(t *testing.T) {
			found, err := infer(c.values, c.given, c.habits)
			require.NoError(t, err)
			require.Equal(t, c.typ, found.Type.String())
			first, _, _ := strings.Cut(c.values, "|")
			got, err := (&text.Parser{Spelling: found.Spelling}).Parse([]byte(first), &found.Type)
			require.NoError(t, err)
			assert.Equal(t, c.first, show(got, &found.Type))
			if c.note == "" {
				assert.Empty(t, found.Notes)
			} else {
				assert.Contains(t, strings.Join(found.Notes, "\n"), c.note)
			}
		})
	}
}

func TestInferDoesNotGuess(t *testing.T) {
	for values, fix := range map[string]string{
		"02/02/2024|01/02/2024": `"01/02/2024" (f line 2) may have its day or its month first: pass --date-order`,
		"5|1,234":               `"1,234" (f line 2) is one number with a decimal point and another with a decimal comma`,
		"1.234":                 "--decimal-mark",
	} {
		_, err := infer(values, text.Spelling{}, text.Habits{SemicolonSeparated: true})
		require.ErrorIs(t, err, errs.ErrInvalid)
		assert.ErrorContains(t, err, fix)
	}
}

func inferJSON(values string) (text.Finding, error) {
	survey := text.NewSurvey(text.Spelling{})
	for scanner := text.NewJSONScanner([]byte(values)); scanner.Peek() != 0; {
		survey.ObserveJSON(scanner.Value(), text.Place{File: "f"})
	}
	return survey.Infer(text.Habits{})
}

func TestInferJSON(t *testing.T) {
	for values, want := range map[string]string{
		`null`:                              "string",
		`1e5 2`:                             "float64",
		`1 null 2`:                          "int64",
		`"1" "true"`:                        "string",
		`1 "NaN" "-Infinity"`:               "float64",
		`"NaN"`:                             "string",
		`1 "a"`:                             "string",
		`"2024-01-02T03:04:05Z"`:            "timestamp",
		`"01/02/2024"`:                      "string",
		`[] [[1], null] [[2.5]]`:            "list<list<float64>>",
		`{"b": 1} {"a": [true], "b": null}`: "struct<b:int64,a:list<bool>>",
		`{}`:                                "map<string,string>",
		`{"a": 1} [1]`:                      "string",
	} {
		found, err := inferJSON(values)
		require.NoError(t, err, values)
		assert.Equal(t, want, found.Type.String(), values)
	}
	var manyKeys strings.Builder
	for i := range 5000 {
		manyKeys.WriteString(`{"` + strconv.Itoa(i) + `": 1}`)
	}
	for _, values := range []string{manyKeys.String(), strings.Repeat("[", 40) + strings.Repeat("]", 40)} {
		_, err := inferJSON(values)
		require.ErrorContains(t, err, "--type")
	}
}

// FuzzInfer checks that an inferred type holds every value that it was inferred from.
func FuzzInfer(f *testing.F) {
	for _, seed := range []string{"1.234|2,5", "1,234.5|(2.0)", "1/2/2024|13/2/2024 1:00", "9007199254740993|.5", "true|1", "2 Jan 2024|2024-01-02"} {
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, values string, semicolons bool) {
		values = strings.ToValidUTF8(values, "?")
		found, err := infer(values, text.Spelling{}, text.Habits{SemicolonSeparated: semicolons})
		if err != nil {
			require.ErrorIs(t, err, errs.ErrInvalid)
			return
		}
		for value := range strings.SplitSeq(values, "|") {
			got, err := (&text.Parser{Spelling: found.Spelling}).Parse([]byte(value), &found.Type)
			require.NoError(t, err, found.Type)
			require.True(t, cell.Valid(&found.Type, &got))
		}
	})
}
