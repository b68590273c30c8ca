package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/cistern/cistern/internal/errs"
	"github.com/cistern/cistern/internal/format"
	"github.com/cistern/cistern/store/s3store"
	"github.com/cistern/cistern/tools/internal/files/output"
)

// isOtherURL reports whether a name is a URL that no input or output can be at.
func isOtherURL(name string) bool { return urlStart.MatchString(name) && !s3store.IsURL(name) }

func withoutQuery(name string) string {
	if s3store.IsURL(name) {
		name, _, _ = strings.Cut(name, "?")
	}
	return name
}

// replaceOutput gives a file or an object what fill writes or, if anything fails, leaves it as it was.
func replaceOutput(ctx context.Context, name string, fill func(context.Context, io.Writer) error) error {
	if isOtherURL(name) {
		return errs.Invalid("--output %s is a URL, and not of S3: give a file, or s3://BUCKET/KEY", name)
	}
	if s3store.IsURL(name) {
		return replaceObject(ctx, name, fill)
	}
	if err := checkFileName(name); err != nil {
		return err
	}
	return output.ReplaceFile(name, func(file io.Writer) error { return fill(ctx, file) })
}

func checkFileName(name string) error {
	whole := name
	if working, err := os.Getwd(); err == nil && !filepath.IsAbs(name) {
		whole = working + string(os.PathSeparator) + name // filepath.Abs would let .. cancel a link
	}
	target, err := filepath.EvalSymlinks(whole)
	if err != nil {
		return nil //nolint:nilerr // there is nothing to replace
	}
	return checkNotOfTable(name, filepath.ToSlash(target), func(folder string) (bool, error) {
		info, err := os.Stat(filepath.FromSlash(folder))
		return err == nil && info.IsDir(), nil
	})
}

// checkNotOfTable refuses an output that has the name and the place of one of a table's own files.
func checkNotOfTable(name, slashed string, isFolder func(string) (bool, error)) error {
	parts := strings.Split(slashed, "/")
	for depth := 1; depth <= min(3, len(parts)); depth++ {
		within := path.Join(parts[len(parts)-depth:]...)
		if within != format.PointerPath && format.PathVersion(within) < 0 {
			continue
		}
		inTable, err := isFolder(strings.TrimSuffix(slashed, within) + format.ManifestPrefix)
		if inTable {
			return errs.Invalid("--output %s would replace one of a table's own files: choose another name", name)
		}
		return err
	}
	return nil
}

func replaceObject(ctx context.Context, url string, fill func(context.Context, io.Writer) error) error {
	bucket, key, err := s3store.OpenBucket(ctx, url)
	if err != nil {
		return err
	}
	if err := checkObjectName(ctx, bucket, key); err != nil {
		return err
	}
	// Each side of the pipe tells the other only to stop. An error of fill's could match io.EOF, and pass for the end.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	from, to := io.Pipe()
	uploaded := make(chan error, 1)
	go func() {
		uploaded <- bucket.Replace(ctx, key, from)
		from.CloseWithError(context.Canceled)
		cancel()
	}()
	fillErr := fill(ctx, to)
	if fillErr != nil {
		to.CloseWithError(context.Canceled)
	}
	closeQuietly(to)
	uploadErr := <-uploaded
	if errors.Is(fillErr, context.Canceled) {
		return cmp.Or(uploadErr, fillErr)
	}
	return cmp.Or(fillErr, uploadErr)
}

func checkObjectName(ctx context.Context, bucket *s3store.Bucket, key string) error {
	isFolder := func(prefix string) (bool, error) {
		found, err := bucket.HasPrefix(ctx, prefix)
		if errors.Is(err, fs.ErrPermission) { // a writer need not be allowed to list
			return false, nil
		}
		return found, err
	}
	name := bucket.URL(key)
	notAnObject := errs.Invalid("--output %s is a folder: name an object", name)
	if key == "" || strings.HasSuffix(key, "/") {
		return notAnObject
	}
	switch found, err := isFolder(key + "/"); {
	case err != nil:
		return err
	case found:
		return notAnObject
	}
	if err := checkNotOfTable(name, key, isFolder); err != nil || key[0] != '/' {
		return err
	}
	return checkObjectName(ctx, bucket, strings.TrimLeft(key, "/")) // which is the key that MinIO would write
}
