package main

import (
	"bytes"
	"errors"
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
type configFile struct{ path string }

// readFile adds the file's tables and groups, and sets the flags that the command line has not.
func (s *serving) readFile(flags *pflag.FlagSet) error {
	content, err := os.ReadFile(s.file)
	if err != nil {
		return errs.Invalid("--config: %w", err)
	}
	var root, more yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	err = decoder.Decode(&root)
	if errors.Is(err, io.EOF) {
		return errs.Invalid("%s is empty", s.file)
	}
	if err != nil {
		return errs.Invalid("%s is not YAML or JSON: %s; look for a tab, or a missing space, colon or quote", s.file, strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if err := decoder.Decode(&more); !errors.Is(err, io.EOF) {
		return errs.Invalid("%s has more than one YAML document", s.file)
	}
	f := configFile{s.file}
	return f.eachEntry(root.Content[0], func(name, value *yaml.Node) error {
		switch name.Value {
		case "tables":
			return f.eachEntry(value, func(name, value *yaml.Node) error {
				t, err := f.table(name, value)
				s.tables = append(s.tables, t)
				return err
			})
		case "groups":
			return f.eachEntry(value, func(name, value *yaml.Node) error {
				g, err := f.group(name, value)
				s.config.Groups = append(s.config.Groups, g)
				return err
			})
		default:
			return f.setFlag(flags, name, value)
		}
	})
}

func (f configFile) errorAt(at *yaml.Node, format string, args ...any) error {
	return errs.Invalid("%s line %d: "+format, append([]any{f.path, at.Line}, args...)...)
}

func (f configFile) eachEntry(mapping *yaml.Node, use func(name, value *yaml.Node) error) error {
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

func (f configFile) scalar(name, value *yaml.Node) (string, error) {
	if value.Kind != yaml.ScalarNode || value.ShortTag() == "!!null" {
		return "", f.errorAt(name, "%s takes one value", name.Value)
	}
	return value.Value, nil
}

func (f configFile) setFlag(flags *pflag.FlagSet, name, value *yaml.Node) error {
	known := []string{"tables", "groups"}
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "config" && flag.Name != "help" {
			known = append(known, flag.Name)
		}
	})
	if strings.Contains(strings.ToLower(name.Value), "token") {
		return f.errorAt(name, "tokens come from %s and %s, and not from this file", adminTokenVariable, readTokenVariable)
	}
	if !slices.Contains(known, name.Value) {
		return f.errorAt(name, "unknown setting %q: the settings are %s", name.Value, strings.Join(known, ", "))
	}
	flag := flags.Lookup(name.Value)
	items := []*yaml.Node{value}
	if flag.Changed {
		return nil
	}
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
		flag.Changed = true
		if flag.Value.Set(text) != nil {
			return f.errorAt(item, "%s is not %s", flag.Name, expected(flag))
		}
	}
	return nil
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
func (f configFile) table(name, value *yaml.Node) (t servedTable, err error) {
	t.Name = name.Value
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
				if value.ShortTag() != "!!bool" || value.Decode(&t.Required) != nil {
					err = f.errorAt(setting, "required is not true or false")
				}
			default:
				err = f.errorAt(setting, "unknown setting %q of table %q: a table has url, version and required", setting.Value, t.Name)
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
func (f configFile) group(name, value *yaml.Node) (server.GroupConfig, error) {
	g := server.GroupConfig{Name: name.Value}
	if value.Kind != yaml.SequenceNode || value.Decode(&g.Tables) != nil || len(g.Tables) != len(value.Content) {
		return g, f.errorAt(name, "group %q takes a list of its tables' names, as in [nodes, edges]", g.Name)
	}
	return g, nil
}

func (f configFile) resolve(path string) string {
	if path == "" || filepath.IsAbs(path) || urlStart.MatchString(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.path), path)
}
