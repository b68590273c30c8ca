package input

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/cistern/cistern/schema"
	"github.com/cistern/cistern/tools/internal/files/text"
)

// folderValue is what a folder named column=value says of the rows below it.
type folderValue struct {
	name, value string
	null        bool
	column      *column
}

const hiveNull = "__HIVE_DEFAULT_PARTITION__"

func isPartition(folder string) bool { return strings.Index(folder, "=") > 0 }

func withFolder(folders []folderValue, folder string) []folderValue {
	if !isPartition(folder) {
		return folders
	}
	name, value, _ := strings.Cut(folder, "=")
	return append(slices.Clip(folders), folderValue{name: unescapeFolder(name), value: unescapeFolder(value), null: value == hiveNull})
}

func unescapeFolder(escaped string) string {
	if plain, err := url.PathUnescape(escaped); err == nil { // unlike QueryUnescape, it leaves + alone
		return plain
	}
	return escaped // Spark escapes every %, so something else made this folder
}

// outerFolders returns, for each input, the values of the folders that its path goes through. They count from the
// directory that all the inputs are in or, if that is itself a partition, from the nearest above it that is not. A folder
// that they all go through counts only if takesShared says so.
func outerFolders(arguments []argument, takesShared func(name string) bool) [][]folderValue {
	routes := make([][]string, len(arguments))
	var shared []string
	for i, a := range arguments {
		if a.path == stdinPath {
			continue
		}
		routes[i] = a.files.route(a.path)
		if a.kind != directory {
			routes[i] = routes[i][:len(routes[i])-1]
		}
		if shared == nil {
			shared = routes[i]
		}
		for len(shared) > len(routes[i]) || !slices.Equal(shared, routes[i][:len(shared)]) {
			shared = shared[:len(shared)-1]
		}
	}
	top := len(shared)
	for top > 0 && isPartition(shared[top-1]) {
		top--
	}
	var common []folderValue
	for _, folder := range shared[top:] {
		common = withFolder(common, folder)
	}
	common = slices.DeleteFunc(common, func(folder folderValue) bool { return !takesShared(folder.name) })
	outer := make([][]folderValue, len(arguments))
	for i, route := range routes {
		outer[i] = common
		for _, folder := range route[min(len(shared), len(route)):] {
			outer[i] = withFolder(outer[i], folder)
		}
	}
	return outer
}

// takesSharedFolder reports whether a folder that holds all the inputs becomes a column. An existing table does not
// gain a column just because of where its input was put, but only if an option names it.
func (s *columnSet) takesSharedFolder(name string) bool {
	_, typed := s.settings.Types[name]
	return typed || s.settings.choice != nil || s.settings.Table == nil || s.inTable(name) != nil
}

// ownFolders returns those of a file's folders that are columns: all but those that the file holds itself.
func (s *columnSet) ownFolders(p *part) (own []folderValue) {
	if !s.counted { // an empty file has no rows for them to describe
		return nil
	}
	for _, folder := range p.named {
		folder.name = s.tableName(folder.name)
		folder.null = folder.null || slices.Contains(s.settings.Nulls, folder.value)
		own = slices.DeleteFunc(own, func(outer folderValue) bool { return outer.name == folder.name }) // the inner one counts
		if known := s.byName[folder.name]; s.settings.choice.has(folder.name) && (known == nil || known.lastFile != s.fileCount) {
			own = append(own, folder)
		}
	}
	return own
}

// addFolders adds the columns that a file's folders name.
func (s *columnSet) addFolders(p *part) (err error) {
	for _, folder := range p.named {
		if s.counted && !s.settings.choice.has(folder.name) {
			s.leaveOut(folder.name)
		}
	}
	p.folders = s.ownFolders(p)
	for i := range p.folders {
		folder := &p.folders[i]
		if folder.column, err = s.addColumn(folder.name); err != nil {
			return err
		}
		folder.column.Nullable = true
		if !folder.null {
			folder.column.observeFolder(folder.value, p.name)
		}
	}
	return nil
}

func (c *column) observeFolder(value, file string) {
	if c.folderValues == nil {
		c.folderValues = map[string]bool{}
	}
	c.folderValues[value] = true
	c.survey.Observe([]byte(value), text.Place{File: file})
}

// ambiguousFolder returns a folder whose value the type would confuse with another's, present or future, as a float
// confuses 1.10 with 1.1. It returns "" if there is none. Values that are not of the type are left for Read to report.
func (c *column) ambiguousFolder(t *schema.Type, spelling text.Spelling) string {
	if t.Kind == schema.String {
		return ""
	}
	type stored struct {
		integer int64
		bytes   string
	}
	seen := map[stored]bool{}
	for _, value := range slices.Sorted(maps.Keys(c.folderValues)) {
		parsed, err := spelling.Parse(value, t)
		if err != nil && value != "" {
			continue
		}
		_, fraction, _ := strings.Cut(value, ".")
		losesZero := (t.Kind == schema.Float32 || t.Kind == schema.Float64) && len(fraction) > 1 && strings.HasSuffix(fraction, "0")
		if err != nil || losesZero || seen[stored{parsed.Int, string(parsed.Bytes)}] {
			return c.Name + "=" + value
		}
		seen[stored{parsed.Int, string(parsed.Bytes)}] = true
	}
	return ""
}
