package main

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cistern/cistern/internal/remote"
	"github.com/cistern/cistern/internal/wire"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/tools/internal/files/text"
	"github.com/cistern/cistern/writer"
)

const (
	exitOK       = 0
	exitNegative = 1 // a key is absent, or a table fails verification
	exitUsage    = 2
	exitStore    = 3
	exitRefused  = 4
	exitUnknown  = 5
	exitSignal   = 128 // plus the signal's number, as shells have it
)

// failure is an error with its own exit code, and lines that say what to do next.
type failure struct {
	error
	code   int
	advice []string
}

func (f *failure) Unwrap() error { return f.error }

func usageFailure(cmd *cobra.Command, err error) error {
	// Cobra's suggestions for a misspelt verb follow its message, on lines of their own.
	message, suggestions, _ := strings.Cut(err.Error(), "\n\nDid you mean this?\n")
	f := &failure{error: errors.New(message), code: exitUsage}
	if suggestions != "" {
		f.advice = append(f.advice, "Did you mean "+strings.Join(strings.Fields(suggestions), " or ")+"?")
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() != "" {
		f.advice = append(f.advice, "If that is a value that starts with a dash, put the flags first, then --, then the values.")
	}
	f.advice = append(f.advice, fmt.Sprintf("See '%s --help'.", cmd.CommandPath()))
	return f
}

// takes accepts from least to most arguments, or any number from least up if most is negative.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments; usage: cistern %s", cmd.Use)
		case most >= 0 && len(args) > most:
			return fmt.Errorf("unexpected argument %q; usage: cistern %s", args[most], cmd.Use)
		}
		return nil
	}
}

func exitCode(err error) int {
	is := func(kinds ...error) bool {
		return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
	}
	switch f, ok := errors.AsType[*failure](err); {
	case ok:
		return f.code
	case is(writer.ErrCommitUnknown):
		return exitUnknown
	case is(writer.ErrConflict):
		return exitRefused
	case is(reader.ErrCorrupt, reader.ErrUnsupported): // first, as a damaged schema is also an invalid one
		return exitStore
	case is(reader.ErrInvalid, reader.ErrNoTable, reader.ErrNoVersion, writer.ErrDuplicateKey):
		return exitUsage
	default:
		return exitStore
	}
}

// report prints an error and returns the exit code. A closed output pipe, as with head, is not an error.
func (c *console) report(err error) int {
	if err == nil || errors.Is(err, errClosedPipe) {
		return exitOK
	}
	c.notef("cistern: %v", err)
	if f, ok := errors.AsType[*failure](err); ok {
		for _, line := range f.advice {
			c.notef("%s", line)
		}
	}
	if ambiguous, ok := errors.AsType[*text.AmbiguousError](err); ok {
		c.notef("Or say how to read it, with %s.", ambiguous.Flag)
	}
	if fromS3(err) && errors.Is(err, fs.ErrPermission) {
		c.notef("Credentials come from AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the host's role.")
		c.notef("Reading takes s3:GetObject and s3:ListBucket; writing also s3:PutObject, s3:DeleteObject and s3:AbortMultipartUpload.")
		c.notef("With a KMS key, reading also takes kms:Decrypt, and writing that and kms:GenerateDataKey.")
		c.notef("If the bucket demands encryption, give a new table its key once: 's3://BUCKET/PREFIX?kms-key=ARN'.")
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code == wire.Unauthorized {
		c.notef("The token comes from %s.", readTokenVariable)
	}
	return exitCode(err)
}

// aboutTable adds the table's name to an error, unless it is already there.
func aboutTable(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case remote.IsURL(name) && strings.Contains(err.Error(), strings.TrimSuffix(name, "/")):
		return err
	case errors.Is(err, reader.ErrNoTable) && !remote.IsURL(name):
		return fmt.Errorf("%w in %s: nothing has been committed there", reader.ErrNoTable, name)
	case fromS3(err):
		return err
	default:
		return fmt.Errorf("%s: %w", name, err)
	}
}

// fromS3 reports whether an error is a failed request to S3, which names its own URL.
func fromS3(err error) bool {
	failed, ok := errors.AsType[*fs.PathError](err)
	return ok && strings.HasPrefix(failed.Path, "s3://")
}
