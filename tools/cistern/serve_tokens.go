package main

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/tools/server"
)

// namedToken is one whose secret has not been read yet. Messages quote neither of its sources, since a secret is
// easily written in their place.
type namedToken struct {
	server.TokenConfig
	file, variable string
}

func (f *configFile) token(name, value *yaml.Node) (t namedToken, err error) {
	t.Name = name.Value
	t.Origin = f.origin(name)
	if value.Kind == yaml.MappingNode {
		err = f.eachEntry(value, func(setting, value *yaml.Node) error { return f.setInToken(&t, setting, value) })
	}
	if err == nil && (t.file == "") == (t.variable == "") {
		err = f.errorAt(name, "token %q needs either the file or the env that has its secret, as in {file: app.token, tables: [roads]}", t.Name)
	}
	t.file = f.resolve(t.file)
	return t, err
}

func (f *configFile) setInToken(t *namedToken, setting, value *yaml.Node) (err error) {
	switch setting.Value {
	case "file":
		t.file, err = f.scalar(setting, value)
	case "env":
		t.variable, err = f.scalar(setting, value)
	case "metrics":
		t.Metrics, err = f.boolean(setting, value)
	case "admin":
		t.Admin, err = f.boolean(setting, value)
	case "tables":
		t.Tables = namesIn(value)
		if t.Tables == nil {
			err = f.errorAt(setting, "token %q takes a list of tables' names, as in [roads, trips], or [%q] for them all", t.Name, server.EveryTable)
		}
	default:
		err = f.errorAt(setting, "unknown setting %q of token %q: a token has file or env, and tables, metrics or admin", setting.Value, t.Name)
	}
	return err
}

func (t *namedToken) readSecret() error {
	if t.variable != "" {
		t.Secret = strings.TrimSpace(os.Getenv(t.variable))
		if t.Secret == "" {
			return errs.Invalid("%s: the env of token %q names no variable that is set", t.Origin, t.Name)
		}
		return nil
	}
	content, err := os.ReadFile(t.file)
	if ofFile, failed := errors.AsType[*fs.PathError](err); failed {
		return errs.Invalid("%s: the file of token %q cannot be read: %w", t.Origin, t.Name, ofFile.Err)
	}
	t.Secret = strings.TrimSpace(string(content))
	return err
}
