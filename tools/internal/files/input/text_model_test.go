package input_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/cistern/cistern/tools/internal/files/input"
)

// modelValue is a value as it is written, with the type that a column of only such values has. The zero one is a null.
type modelValue struct{ typ, text string }

const modelList = "list<struct<id:int64>>"

// textModel writes text files, and keeps what reading them must give. The column id is given a type, and the rest are not.
type textModel struct {
	*rand.Rand
	options input.Options
	usual   map[string]string // the type of each column's values, but for surprises

	names  []string // as they are met
	rows   []map[string]modelValue
	places []string
	// A fault is in the text itself, and comes before any bad value.
	fault, badValue string
	goodRows        int // before the bad value

	// The rest is of the file that is being written.
	path    string
	isJSON  bool
	lineEnd string
	out     bytes.Buffer
}

var modelColumns = []string{"id", "a", "b", "c"}

func newTextModel(t *testing.T, seed uint64) (m *textModel, paths []string) {
	m = &textModel{Rand: rand.New(rand.NewPCG(seed, 3)), options: typed(t, "id=int64"), usual: map[string]string{}}
	m.options.Key = []string{"id"}
	m.options.Quoting = oneOf(m.Rand, "double", "double", "backslash", "copy", "none")
	m.options.Delimiter = oneOf(m.Rand, ",", "\t", ";")
	extensions := oneOf(m.Rand, []string{"csv"}, []string{"csv"}, []string{"json"}, []string{"csv", "json"})
	for _, name := range modelColumns[1:] {
		m.usual[name] = oneOf(m.Rand, "int64", "float64", "bool", "date", "string", "string", "")
		if !slices.Contains(extensions, "csv") && m.IntN(3) == 0 {
			m.usual[name] = modelList
		}
	}
	for file := range oneOf(m.Rand, 1, 1, 3) {
		m.path = fmt.Sprintf("%d.%s", file, oneOf(m.Rand, extensions...))
		m.isJSON = strings.HasSuffix(m.path, "json")
		m.out.Reset()
		m.writeFile(oneOf(m.Rand, 1, 30, 150))
		paths = append(paths, put(t, m.path, m.stored(t)))
	}
	return m, paths
}

func (m *textModel) stored(t *testing.T) string {
	content := m.out.String()
	if m.fault == "" && m.IntN(6) == 0 {
		var err error
		content, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
		require.NoError(t, err)
	}
	if m.IntN(8) == 0 {
		return gzipped(t, content)
	}
	return content
}

func (m *textModel) writeFile(rows int) {
	m.lineEnd = oneOf(m.Rand, "\n", "\r\n", "\r")
	opening := strings.Join(modelColumns, m.options.Delimiter) + m.lineEnd
	between := m.lineEnd + oneOf(m.Rand, "", "", m.lineEnd)
	closing := oneOf(m.Rand, "", m.lineEnd)
	if m.isJSON {
		opening = ""
	} else {
		m.meet(modelColumns...)
	}
	if m.isJSON && m.IntN(2) == 0 {
		opening = "["
		between = "," + oneOf(m.Rand, "", between)
		closing += "]"
	}
	m.out.WriteString(opening)
	for row := range rows {
		if row > 0 {
			m.out.WriteString(between)
		}
		m.writeRow(row >= 20)
	}
	m.out.WriteString(closing)
}

func (m *textModel) meet(names ...string) {
	for _, name := range names {
		if !slices.Contains(m.names, name) {
			m.names = append(m.names, name)
		}
	}
}

func (m *textModel) place() string {
	written := m.out.Bytes()
	line := 1 + bytes.Count(written, []byte("\n"))
	if !m.isJSON {
		line += bytes.Count(written, []byte("\r")) - bytes.Count(written, []byte("\r\n"))
	}
	return fmt.Sprintf("%s line %d", m.path, line)
}

func (m *textModel) writeRow(maySurprise bool) {
	place := m.place()
	row := map[string]modelValue{"id": {"int64", strconv.Itoa(len(m.rows))}}
	if maySurprise && m.IntN(400) == 0 {
		row["id"] = modelValue{"string", "x"}
		if m.badValue == "" {
			m.badValue = place + `, column "id": "x" is not`
			m.goodRows = len(m.rows)
		}
	}
	for _, name := range modelColumns[1:] {
		switch {
		case maySurprise && m.IntN(300) == 0:
			row[name] = m.value(oneOf(m.Rand, "float64", "int64", "string"))
		case m.IntN(8) > 0:
			row[name] = m.value(m.usual[name])
		}
	}
	m.rows = append(m.rows, row)
	m.places = append(m.places, place)
	var fault, explained string
	if maySurprise && m.IntN(500) == 0 {
		fault, explained = m.pickFault()
		m.fault = cmp.Or(m.fault, place+explained)
	}
	if m.isJSON {
		m.out.WriteString("{" + m.members(row) + fault + "}")
	} else {
		m.out.WriteString(m.fields(row) + fault)
	}
}

// pickFault returns something to put at the end of a row, and what follows the row's place in the error.
func (m *textModel) pickFault() (fault, explained string) {
	switch form := m.IntN(3); {
	case m.isJSON && form == 0:
		return `,"id":1`, `: the row has "id" twice`
	case m.isJSON && form == 1:
		return `,"z":"` + "\xe9" + `"`, " is not UTF-8"
	case m.isJSON:
		return ",", ": the row is not valid JSON"
	case form == 0:
		return m.options.Delimiter + "\xe9", " is not UTF-8"
	case form == 1 && (m.options.Quoting == "double" || m.options.Quoting == "backslash"):
		return m.options.Delimiter + `"` + m.lineEnd + `"x`, `, field 5: "x" follows a closing quote`
	default:
		return m.options.Delimiter + "x", ": the row that starts with"
	}
}

func (m *textModel) value(typ string) modelValue {
	var text string
	switch typ {
	case "int64":
		text = fmt.Sprint(m.Int64N(1<<m.IntN(50)) - 3)
	case "float64":
		text = fmt.Sprintf("%.2f", m.NormFloat64()*1000)
	case "bool":
		text = oneOf(m.Rand, "true", "false")
	case "date":
		text = time.Unix(m.Int64N(1<<32), 0).UTC().Format(time.DateOnly)
	case modelList: // its second element looks like a row
		text = fmt.Sprintf(`[{"id":1},%s{"id":%d}]`, oneOf(m.Rand, "", m.lineEnd), m.IntN(9))
	case "string":
		text = m.awkwardText()
	}
	return modelValue{typ, text}
}

// awkwardText may hold anything that could be taken for the end of a row, whole rows included.
func (m *textModel) awkwardText() string {
	d := m.options.Delimiter
	pieces := []string{`"`, `""`, `\`, " ", "é", "😀", `},{"id":`}
	if m.options.Quoting == "none" {
		pieces = pieces[:len(pieces)-1]
	} else {
		pieces = append(pieces, d, "\n", "\n", "\r\n", "\r", "\n7"+d+d+d+"\n", `"`+d+`"`)
	}
	parts := []string{"x"}
	for range oneOf(m.Rand, 0, 1, 2, 3, 4, 6, 8, m.IntN(100)) {
		parts = slices.Insert(parts, m.IntN(len(parts)+1), oneOf(m.Rand, pieces...))
	}
	return strings.Join(parts, "")
}

var modelEscapes = map[string]*strings.Replacer{
	"double":    strings.NewReplacer(`"`, `""`),
	"backslash": strings.NewReplacer(`"`, `\"`, `\`, `\\`),
	"copy":      strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\r", `\r`, "\n", "\\\n", ",", `\,`, ";", `\;`),
}

func (m *textModel) fields(row map[string]modelValue) string {
	var fields []string
	for _, name := range modelColumns {
		text := row[name].text
		switch quoting := m.options.Quoting; {
		case quoting == "copy":
			text = cmp.Or(modelEscapes[quoting].Replace(text), `\N`)
		case quoting == "none", text == "":
		case strings.ContainsAny(text, "\r\n"+m.options.Delimiter), strings.HasPrefix(strings.TrimSpace(text), `"`), m.IntN(3) == 0:
			text = `"` + modelEscapes[quoting].Replace(text) + `"`
		}
		fields = append(fields, text)
	}
	return strings.Join(fields, m.options.Delimiter)
}

func (m *textModel) members(row map[string]modelValue) string {
	names := slices.Clone(modelColumns)
	if m.IntN(10) == 0 {
		slices.Reverse(names)
	}
	var members []string
	for _, name := range names {
		value := row[name]
		if value.typ == "" && m.IntN(50) > 0 {
			continue
		}
		text := cmp.Or(value.text, "null")
		if value.typ == "string" || value.typ == "date" {
			quoted, _ := json.Marshal(text) // a string cannot fail
			text = string(quoted)
		}
		m.meet(name)
		members = append(members, fmt.Sprintf("%q:%s", name, text))
	}
	return strings.Join(members, oneOf(m.Rand, ",", ",", ",", ","+m.lineEnd+" "))
}

func (m *textModel) typeOf(name string) (typ string) {
	if name == "id" {
		return "int64"
	}
	isNumber := func(typ string) bool { return typ == "int64" || typ == "float64" }
	for _, row := range m.rows {
		switch next := row[name].typ; {
		case next == "", next == typ:
		case typ == "":
			typ = next
		case isNumber(typ) && isNumber(next):
			typ = "float64"
		default:
			typ = "string"
		}
	}
	return cmp.Or(typ, "string")
}

// as returns the value as a column of a type holds it.
func (v modelValue) as(t *testing.T, typ string) (value any) {
	var err error
	switch {
	case v.typ == "":
	case typ == "int64":
		value, err = strconv.ParseInt(v.text, 10, 64)
	case typ == "float64":
		value, err = strconv.ParseFloat(v.text, 64)
	case typ == "bool":
		value = v.text == "true"
	case typ == "date":
		value, err = time.Parse(time.DateOnly, v.text)
	case typ == modelList:
		last := int64(v.text[len(v.text)-len("0}]")] - '0')
		value = []any{map[string]any{"id": int64(1)}, map[string]any{"id": last}}
	default:
		value = v.text
	}
	require.NoError(t, err)
	return value
}

func (m *textModel) check(t *testing.T, got reading) {
	if m.fault != "" {
		require.Contains(t, got.err, m.fault)
		return
	}
	rows := m.rows
	if m.badValue != "" {
		require.Contains(t, got.err, m.badValue)
		rows = rows[:m.goodRows]
	} else {
		require.Empty(t, got.err)
	}
	require.Len(t, got.columns, len(m.names))
	require.Len(t, got.rows, len(rows))
	for i, name := range m.names {
		typ := m.typeOf(name)
		require.Equal(t, name+":"+typ, got.columns[i].Name+":"+got.columns[i].Type.String())
		for at, row := range rows {
			require.Equal(t, row[name].as(t, typ), got.rows[at][i], m.places[at])
		}
	}
	require.Equal(t, m.places[len(rows)-1], got.lastPlace)
}

func TestTextAgreesWithAModelHoweverItIsCut(t *testing.T) {
	var faults, badValues, failedGuesses int
	inTempDir(t)
	for seed := range uint64(100) {
		m, paths := newTextModel(t, seed)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			whole, guessFailed := readEveryWay(t, m.Rand, m.options, paths)
			m.check(t, whole)
			if guessFailed {
				failedGuesses++
			}
		})
		if m.fault != "" {
			faults++
		} else if m.badValue != "" {
			badValues++
		}
	}
	require.Greater(t, min(faults, badValues, failedGuesses), 5)
}
