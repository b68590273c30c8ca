package servers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

const region = "us-east-1"

// KMSKey names the one key that MinIO can encrypt with.
const KMSKey = "test-key"

// Access is where an S3 server is, and a credential for it.
type Access struct {
	Addr                           string // host:port, for plain HTTP
	KeyID, SecretKey, SessionToken string
}

// NewAccess makes up a credential for a server.
func NewAccess(addr string) Access {
	return Access{Addr: addr, KeyID: rand.Text()[:20], SecretKey: rand.Text()}
}

// Endpoint returns the server's URL.
func (a Access) Endpoint() string { return "http://" + a.Addr }

// Via returns the same credential for a proxy's address.
func (a Access) Via(addr string) Access {
	a.Addr = addr
	return a
}

// Env returns the NAME=value pairs that point the AWS SDK at the server and away from the user's own settings.
// Append them to a subprocess's environment.
func (a Access) Env() []string {
	return []string{
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_ENDPOINT_URL=" + a.Endpoint(), "AWS_ENDPOINT_URL_S3=" + a.Endpoint(), "AWS_REGION=" + region,
		"AWS_ACCESS_KEY_ID=" + a.KeyID, "AWS_SECRET_ACCESS_KEY=" + a.SecretKey, "AWS_SESSION_TOKEN=" + a.SessionToken,
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_PROFILE=", "AWS_DEFAULT_PROFILE=", "AWS_DEFAULT_REGION=", "AWS_DEFAULTS_MODE=", "AWS_CA_BUNDLE=",
		"AWS_ACCESS_KEY=", "AWS_SECRET_KEY=", "AWS_WEB_IDENTITY_TOKEN_FILE=",
		"AWS_CONTAINER_CREDENTIALS_FULL_URI=", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=",
		"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=", "AWS_USE_FIPS_ENDPOINT=", "AWS_USE_DUALSTACK_ENDPOINT=",
	}
}

func (a Access) provider() aws.CredentialsProvider {
	return credentials.NewStaticCredentialsProvider(a.KeyID, a.SecretKey, a.SessionToken)
}

// Client returns a client that reads nothing from the environment.
func (a Access) Client(options ...func(*s3.Options)) *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: new(a.Endpoint()), UsePathStyle: true, Region: region, Credentials: a.provider(),
	}, options...)
}

// CreateBucket makes a bucket.
func (a Access) CreateBucket(ctx context.Context, name string) error {
	_, err := a.Client().CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name})
	return err
}

// Restrict returns a credential that lasts an hour, and allows only some actions, such as "s3:GetObject", on one bucket.
func (a Access) Restrict(ctx context.Context, bucket string, actions ...string) (Access, error) {
	const policy = `{"Version": "2012-10-17", "Statement": [
		{"Effect": "Allow", "Action": ["%s"], "Resource": ["arn:aws:s3:::%s", "arn:aws:s3:::%[2]s/*"]}]}`
	return a.Assume(ctx, fmt.Sprintf(policy, strings.Join(actions, `", "`), bucket))
}

// Assume returns a credential that lasts an hour, under an IAM policy.
func (a Access) Assume(ctx context.Context, policy string) (Access, error) {
	client := sts.New(sts.Options{BaseEndpoint: new(a.Endpoint()), Region: region, Credentials: a.provider()})
	role, err := client.AssumeRole(ctx, &sts.AssumeRoleInput{
		RoleArn:         new("arn:minio:iam:::role/unused"),
		RoleSessionName: new("restricted"),
		Policy:          &policy,
	})
	if err != nil {
		return Access{}, err
	}
	issued := role.Credentials
	return Access{a.Addr, *issued.AccessKeyId, *issued.SecretAccessKey, *issued.SessionToken}, nil
}

// MinIO is a running server, with its root credential.
type MinIO struct {
	Access
	process *process
}

// StartMinIO runs the minio on PATH, with no buckets. The context bounds only the start.
func StartMinIO(ctx context.Context) (*MinIO, error) {
	m := new(MinIO)
	err := onFreePorts(1, func(ports []string) (err error) {
		m.Access = NewAccess(loopback + ":" + ports[0])
		cmd := exec.Command("minio", "server", "--quiet", "--address", m.Addr, "--certs-dir", "certs", "data")
		cmd.Env = []string{
			"PATH=" + os.Getenv("PATH"), "HOME=.", "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
			"MINIO_ROOT_USER=" + m.KeyID, "MINIO_ROOT_PASSWORD=" + m.SecretKey,
			"MINIO_API_REQUESTS_MAX=4096", // the default follows free memory, and refuses large bursts
			"MINIO_KMS_SECRET_KEY=" + KMSKey + ":" + strings.Repeat("A", 43) + "=",
		}
		client := m.Client(func(o *s3.Options) { o.Retryer = aws.NopRetryer{} })
		m.process, err = launch(ctx, cmd, func(ctx context.Context, _ int) error {
			if _, err := client.ListBuckets(ctx, nil); err != nil {
				return err
			}
			return m.checkHealth(ctx)
		})
		return err
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

// checkHealth fails until MinIO has loaded its buckets and users. It answers requests before that.
func (m *MinIO) checkHealth(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, m.Endpoint()+"/minio/health/cluster", nil)
	if err != nil {
		return err
	}
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	if reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("its health is %s", reply.Status)
	}
	return errors.Join(err, reply.Body.Close())
}

// Stop kills the server and removes its data.
func (m *MinIO) Stop() { m.process.stop() }
