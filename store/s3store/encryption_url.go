package s3store

import (
	"net/url"
	"strings"

	"github.com/cistern/cistern/internal/errs"
)

// parseEncryption reads a URL's query. Its errors never quote the query, which may hold a secret.
func parseEncryption(query string) (e Encryption, _ error) {
	unknown := errs.Invalid("an S3 URL's query takes only sse, kms-key, kms-context and bucket-key, once each: " +
		"other settings come from AWS_REGION, AWS_ENDPOINT_URL and the like")
	settings, err := url.ParseQuery(query)
	if err != nil || len(settings) == 0 {
		return e, unknown
	}
	for name, values := range settings {
		if len(values) > 1 {
			return e, unknown
		}
		value := values[0]
		switch name {
		case "sse":
			e.Mode = Mode(value)
		case "kms-key":
			e.KeyID = value
		case "kms-context":
			e.Context, err = parseContext(value)
		case "bucket-key":
			e.BucketKey = new(value == "true")
			if value != "true" && value != "false" {
				err = errs.Invalid("bucket-key in an S3 URL is true or false")
			}
		default:
			return e, unknown
		}
		if value == "" && name != "kms-context" { // most likely a variable that is not set
			err = errs.Invalid("%s in an S3 URL has no value", name)
		}
		if err != nil {
			return e, err
		}
	}
	return e, nil
}

func parseContext(text string) (map[string]string, error) {
	context := map[string]string{}
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		name, value, _ := strings.Cut(pair, "=")
		if name == "" || value == "" || context[name] != "" {
			return nil, errs.Invalid("kms-context in an S3 URL is NAME=VALUE pairs, joined by commas, with each name once")
		}
		context[name] = value
	}
	return context, nil
}
