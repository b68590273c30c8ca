package spark

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/cistern/cistern/sdk/go/cistern"
)

// Place returns the URL and the settings with which a job writes the table that Go finds at a directory or a URL.
func Place(ctx context.Context, table string) (url string, settings map[string]string, err error) {
	if _, err := cistern.Store(ctx, table); err != nil {
		return "", nil, err
	}
	scheme, rest, isURL := strings.Cut(table, "://")
	if !isURL {
		url, err = filepath.Abs(table)
		return url, nil, err
	}
	if strings.EqualFold(scheme, "file") {
		return table, nil, nil
	}
	// S3A does not look for an endpoint where the AWS tools do.
	aws, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		return "", nil, err
	}
	if endpoint := s3.NewFromConfig(aws).Options().BaseEndpoint; endpoint != nil {
		settings = map[string]string{"spark.hadoop.fs.s3a.endpoint": *endpoint, "spark.hadoop.fs.s3a.path.style.access": "true"}
	}
	return "s3a://" + rest, settings, nil
}
