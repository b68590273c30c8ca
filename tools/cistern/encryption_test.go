package main

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
)

func TestAKeyGivenOnceSatisfiesAPolicyForEveryVerb(t *testing.T) {
	const arn = "arn:aws:kms:" + servers.KMSKey
	s := useBucket(t, testenv.MinIO(t))
	restricted := s.Bucket
	var err error
	restricted.Access, err = s.Assume(t.Context(), fmt.Sprintf(`{"Version": "2012-10-17", "Statement": [
		{"Effect": "Allow", "Action": "s3:*", "Resource": "arn:aws:s3:::*"},
		{"Effect": "Deny", "Action": "s3:PutObject", "Resource": "arn:aws:s3:::*",
			"Condition": {"StringNotEquals": {"s3:x-amz-server-side-encryption-aws-kms-key-id": %q}}}]}`, arn))
	require.NoError(t, err)
	restricted.Setenv(t)
	url, input := s.URL("t"), writeFile(t, "a.csv", "id\n1\n2\n3\n")
	withKey := url + "?kms-key=" + arn + "&kms-context=team=maps"

	cistern(t, "build", input, "--to", url, "--key", "id").fails(t, exitStore, "denied", "kms:GenerateDataKey", "?kms-key=")
	succeed(t, "build", input, "--to", withKey, "--key", "id")
	refused := cistern(t, "build", writeFile(t, "b.csv", "id\n1\n"), "--to", withKey, "--key", "id")
	refused.fails(t, exitRefused, "cistern publish '"+withKey+"'")
	for _, args := range [][]string{
		{"build", input, "--to", url, "--key", "id"},
		{"rollback", url},
		{"hold", url},
		{"release", url},
		{"build", input, "--to", url, "--append"},
		{"delete", url, "1"},
		{"compact", url, "--full"},
		{"gc", url, "--retain", "0s"},
		{"verify", url},
	} {
		succeed(t, args...)
	}

	listing, err := s.Client().ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &s.Name})
	require.NoError(t, err)
	require.NotEmpty(t, listing.Contents)
	for _, object := range listing.Contents {
		head, err := s.Client().HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: &s.Name, Key: object.Key})
		require.NoError(t, err)
		assert.Equal(t, arn, aws.ToString(head.SSEKMSKeyId), *object.Key)
		assert.NotEmpty(t, head.Metadata["cistern-kms-context"], *object.Key)
	}
}
