package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/server"
)

// pathSettings are, in a config file, relative to that file.
var pathSettings = []string{"config", "tls-cert", "tls-key", "mirror", "cache-dir"}

// configFile is YAML whose settings are the flags of serve. Messages quote no value, since one may hold a password.
type configFile struct {
	path   string
	tables []servedTable
	groups []server.GroupConfig
	tokens []namedToken
	flags  []*fileFlag
}

// fileFlag is a flag as the file gives it.
type fileFlag struct {
	name   string
	line   int
	values []string
	// isUsed says that the command line has not overridden it.
	isUsed bool
}

func (f *fileFlag) wasUsed() bool { return f != nil && f.isUsed }

// readFile reads the file at the start, and sets the flags that the command line has not.
func (s *serving) readFile(flags *pflag.FlagSet) error {
	s.first = configFile{path: s.file}
	if err := s.first.read(flags); err != nil {
		return err
	}
	for _, given := range s.first.flags {
		flag := flags.Lookup(given.name)
		if flag.Changed {
			continue
		}
		flag.Changed = true
		given.isUsed = true
		for _, value := range given.values {
			if flag.Value.Set(value) != nil {
				return errs.Invalid("%s line %d: %s is not %s", s.file, given.line, flag.Name, expected(flag))
			}
		}
	}
	return nil
}

// read sets none of the flags.
func (f *configFile) read(flags *pflag.FlagSet) error {
	content, err := os.ReadFile(f.path)
	if err != nil {
		return errs.Invalid("--config: %w", err)
	}
	var root, more yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	err = decoder.Decode(&root)
	if errors.Is(err, io.EOF) {
		return errs.Invalid("%s is empty", f.path)
	}
	if err != nil {
		return errs.Invalid("%s is not YAML or JSON: %s; look for a tab, or a missing space, colon or quote", f.path, strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if err := decoder.Decode(&more); !errors.Is(err, io.EOF) {
		return errs.Invalid("%s has more than one YAML document", f.path)
	}
	return f.eachEntry(root.Content[0], func(name, value *yaml.Node) error {
		switch name.Value {
		case "tables":
			return f.eachEntry(value, func(name, value *yaml.Node) error {
				t, err := f.table(name, value)
				f.tables = append(f.tables, t)
				return err
			})
		case "groups":
			return f.eachEntry(value, func(name, value *yaml.Node) error {
				g, err := f.group(name, value)
				f.groups = append(f.groups, g)
				return err
			})
		case "tokens":
			return f.eachEntry(value, func(name, value *yaml.Node) error {
				t, err := f.token(name, value)
				f.tokens = append(f.tokens, t)
				return err
			})
		default:
			return f.addFlag(flags, name, value)
		}
	})
}

func (f *configFile) errorAt(at *yaml.Node, format string, args ...any) error {
	return errs.Invalid("%s: "+format, append([]any{f.origin(at)}, args...)...)
}

func (f *configFile) origin(at *yaml.Node) string { return fmt.Sprintf("%s line %d", f.path, at.Line) }

func (f *configFile) eachEntry(mapping *yaml.Node, use func(name, value *yaml.Node) error) error {
	if mapping.Kind != yaml.MappingNode {
		return f.errorAt(mapping, "write NAME: VALUE on each line here, with a space after the colon")
	}
	seen := map[string]bool{}
	for entry := range slices.Chunk(mapping.Content, 2) {
		name, value := entry[0], entry[1]
		if seen[name.Value] {
			return f.errorAt(name, "%q is given twice", name.Value)
		}
		seen[name.Value] = true
		if value.Kind == yaml.AliasNode {
			value = value.Alias
		}
		if err := use(name, value); err != nil {
			return err
		}
	}
	return nil
}

func (f *configFile) scalar(name, value *yaml.Node) (string, error) {
	if value.Kind != yaml.ScalarNode || value.ShortTag() == "!!null" {
		return "", f.errorAt(name, "%s takes one value", name.Value)
	}
	return value.Value, nil
}

func (f *configFile) boolean(name, value *yaml.Node) (is bool, _ error) {
	if value.ShortTag() != "!!bool" || value.Decode(&is) != nil {
		return false, f.errorAt(name, "%s is not true or false", name.Value)
	}
	return is, nil
}

// namesIn returns nil unless a value is a list of names.
func namesIn(value *yaml.Node) []string {
	names := []string{}
	if value.Kind != yaml.SequenceNode || value.Decode(&names) != nil || len(names) != len(value.Content) {
		return nil
	}
	return names
}

func (f *configFile) addFlag(flags *pflag.FlagSet, name, value *yaml.Node) error {
	known := []string{"tables", "groups", "tokens"}
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "config" && flag.Name != "help" {
			known = append(known, flag.Name)
		}
	})
	if strings.Contains(strings.ToLower(name.Value), "token") {
		return f.errorAt(name, "secrets come from %s, %s or the files that tokens name, and not from this file", adminTokenVariable, readTokenVariable)
	}
	if !slices.Contains(known, name.Value) {
		return f.errorAt(name, "unknown setting %q: the settings are %s", name.Value, strings.Join(known, ", "))
	}
	flag := flags.Lookup(name.Value)
	items := []*yaml.Node{value}
	given := &fileFlag{name: name.Value, line: name.Line}
	if _, takesList := flag.Value.(pflag.SliceValue); takesList && value.Kind == yaml.SequenceNode {
		items = value.Content
	}
	for _, item := range items {
		text, err := f.scalar(name, item)
		if err != nil {
			return err
		}
		if slices.Contains(pathSettings, flag.Name) {
			text = f.resolve(text)
		}
		given.values = append(given.values, text)
	}
	f.flags = append(f.flags, given)
	return nil
}

// flag returns nil if the file does not give it.
func (f *configFile) flag(name string) *fileFlag {
	at := slices.IndexFunc(f.flags, func(given *fileFlag) bool { return given.name == name })
	if at < 0 {
		return nil
	}
	return f.flags[at]
}

// flagsThatDiffer names those that only one of two files gives, or that they write differently.
func (f *configFile) flagsThatDiffer(other *configFile) (names []string) {
	for _, ours := range f.flags {
		if theirs := other.flag(ours.name); theirs == nil || !slices.Equal(ours.values, theirs.values) {
			names = append(names, ours.name)
		}
	}
	for _, theirs := range other.flags {
		if f.flag(theirs.name) == nil {
			names = append(names, theirs.name)
		}
	}
	return names
}

func expected(flag *pflag.Flag) string {
	switch flag.Value.Type() {
	case "bool":
		return "true or false"
	case "int":
		return "a whole number"
	case "duration":
		return "a period with its unit, such as 500ms or 10s"
	}
	_, usage := pflag.UnquoteUsage(flag)
	return "valid: " + usage
}

// table reads a TABLE, or a mapping that has one as its url.
func (f *configFile) table(name, value *yaml.Node) (t servedTable, err error) {
	t.Name = name.Value
	t.Origin = f.origin(name)
	if value.Kind != yaml.MappingNode {
		t.url, err = f.scalar(name, value)
	} else {
		err = f.eachEntry(value, func(setting, value *yaml.Node) (err error) {
			switch setting.Value {
			case "url":
				t.url, err = f.scalar(setting, value)
			case "version":
				t.Version, err = f.scalar(setting, value)
			case "required":
				t.Required, err = f.boolean(setting, value)
			case "wait-for-mirror":
				t.WaitForMirror, err = f.boolean(setting, value)
			case "key-prefix":
				t.Keys.Prefix = new(string)
				*t.Keys.Prefix, err = f.scalar(setting, value)
			case "key-separator":
				t.Keys.Separator, err = f.scalar(setting, value)
				if err == nil && t.Keys.Separator == "" {
					err = f.errorAt(setting, "key-separator may not be empty")
				}
			default:
				err = f.errorAt(setting, "unknown setting %q of table %q: a table has url, version, required, wait-for-mirror, key-prefix and key-separator", setting.Value, t.Name)
			}
			return err
		})
	}
	if err == nil && t.url == "" {
		err = f.errorAt(name, "table %q has no url", t.Name)
	}
	t.url = f.resolve(t.url)
	return t, err
}

// group reads a list of tables' names.
func (f *configFile) group(name, value *yaml.Node) (server.GroupConfig, error) {
	g := server.GroupConfig{Name: name.Value, Tables: namesIn(value), Origin: f.origin(name)}
	if g.Tables == nil {
		return g, f.errorAt(name, "group %q takes a list of its tables' names, as in [nodes, edges]", g.Name)
	}
	return g, nil
}

func (f *configFile) resolve(path string) string {
	if path == "" || filepath.IsAbs(path) || urlStart.MatchString(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.path), path)
}
