package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/cistern/cistern/internal/testenv/servers"
	"github.com/cistern/cistern/reader"
	"github.com/cistern/cistern/store"
	"github.com/cistern/cistern/store/s3store"
)

// The network between the reader and MinIO.
const (
	linkDelay          = 20 * time.Millisecond
	linkBytesPerSecond = 100e6
)

const bucket = "bench"

// remote is a copy of a table on MinIO.
type remote struct {
	minio   *servers.MinIO
	link    *servers.Link
	objects []string
	// far and store go through the slow link, and near does not.
	far         *s3.Client
	store, near store.Store

	table *reader.Table // the last that was opened
}

func needProgram(name string) error {
	if _, err := exec.LookPath(name); err != nil {
		return fmt.Errorf("%s is %w: put it on PATH", name, errUnavailable)
	}
	return nil
}

func newRemote(ctx context.Context, dir string) (_ *remote, err error) {
	r := new(remote)
	if r.minio, err = servers.StartMinIO(ctx); err != nil {
		return nil, err
	}
	if r.link, err = servers.StartLink(r.minio.Addr, linkDelay, linkBytesPerSecond); err != nil {
		r.minio.Stop()
		return nil, err
	}
	r.far = r.minio.Via(r.link.Addr).Client()
	r.store = s3store.New(r.far, bucket, "")
	r.near = s3store.New(r.minio.Client(), bucket, "")
	if err = r.minio.CreateBucket(ctx, bucket); err == nil {
		err = eachFile(dir, func(path string, _ fs.FileInfo) error { return r.upload(ctx, dir, path) })
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *remote) upload(ctx context.Context, dir, path string) error {
	name := filepath.ToSlash(strings.TrimPrefix(path, dir+string(filepath.Separator)))
	if strings.HasSuffix(name, ".lock") {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	r.objects = append(r.objects, name)
	return r.near.Create(ctx, name, file)
}

// reopen opens the table anew, with nothing cached. It keeps its connections, as a running service would.
func (r *remote) reopen(ctx context.Context, options reader.Options) (err error) {
	if err := r.closeTable(); err != nil {
		return err
	}
	options.Poll = -1
	r.table, err = reader.Open(ctx, r.store, &options)
	return err
}

func (r *remote) closeTable() error {
	if r.table == nil {
		return nil
	}
	return r.table.Close()
}

// download gets each object whole, in turn, over one connection.
func (r *remote) download(ctx context.Context, save func(name string, body io.Reader) error) error {
	for _, name := range r.objects {
		reply, err := r.far.GetObject(ctx, &s3.GetObjectInput{Bucket: new(bucket), Key: &name}, func(o *s3.Options) {
			o.DisableLogOutputChecksumValidationSkipped = true
		})
		if err != nil {
			return err
		}
		if err := errors.Join(save(name, reply.Body), reply.Body.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (r *remote) Close() error {
	err := r.closeTable()
	r.link.Stop()
	r.minio.Stop()
	return err
}

// loadRemoteInts adds a copy on MinIO to the int keys.
func loadRemoteInts(b *bench) (*keyed[int64], error) {
	if err := needProgram("minio"); err != nil {
		return nil, err
	}
	data, err := loadInts(b)
	if err == nil && data.remote == nil {
		fmt.Fprintln(b.log, "  uploading")
		data.remote, err = newRemote(b.ctx, data.path("cistern"))
	}
	return data, err
}
