package rediscache_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/testenv"
	"github.com/cistern/cistern/internal/testenv/servers"
)

// testKey signs, and is the subject of, every certificate. It and the root last for the process, as the roots that
// crypto/x509 loads do.
var testKey = sync.OnceValues(func() (*ecdsa.PrivateKey, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) })

// certificate returns the PEM files of a certificate for one host, and of its key. It is signed by the root that
// trustRoot installs, unless it is to be its own issuer.
func certificate(t *testing.T, host string, selfSigned bool) (certFile, keyFile string) {
	key, err := testKey()
	require.NoError(t, err)
	root := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	root.Subject.CommonName = "root"
	subject, issuer := &x509.Certificate{NotAfter: root.NotAfter, DNSNames: []string{host}}, root
	subject.Subject.CommonName = "node"
	if ip := net.ParseIP(host); ip != nil {
		subject.DNSNames, subject.IPAddresses = nil, []net.IP{ip}
	}
	if host == "" {
		subject = root
	}
	if selfSigned {
		issuer = subject
	}
	cert, err := x509.CreateCertificate(rand.Reader, subject, issuer, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	save := func(kind string, der []byte) string {
		file := filepath.Join(t.TempDir(), "file.pem")
		require.NoError(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return file
	}
	return save("CERTIFICATE", cert), save("PRIVATE KEY", private)
}

func trustRoot(t *testing.T) (rootFile string) {
	if runtime.GOOS != "linux" {
		testenv.Skip(t, "SSL_CERT_FILE, which only Linux reads")
	}
	rootFile, _ = certificate(t, "", true)
	t.Setenv("SSL_CERT_FILE", rootFile)
	return rootFile
}

func present(t *testing.T, node *servers.Redis, host string, selfSigned bool) {
	certFile, keyFile := certificate(t, host, selfSigned)
	testenv.RedisDo(t, node, "CONFIG", "SET", "tls-cert-file", certFile, "tls-key-file", keyFile)
}

// secureCluster returns a cluster whose nodes go by the address 127.0.0.1, and the URL of its first as localhost. Its
// user may run only what a reader needs.
func secureCluster(t *testing.T) (cluster servers.RedisCluster, url string) {
	testenv.Need(t, "redis-server")
	certFile, keyFile := certificate(t, "localhost", false)
	cluster, err := servers.StartTLSRedisCluster(t.Context(), certFile, keyFile, trustRoot(t))
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	for _, node := range cluster {
		testenv.RedisDo(t, node, strings.Fields("ACL SETUSER reader on >hunter2 ~cistern:* +get +set +ping +cluster|slots")...)
	}
	return cluster, fmt.Sprintf("rediss://reader:hunter2@localhost:%s%s", cluster[0].TLSPort, forBulk)
}

func firstError(t *testing.T, url string) error {
	keys, _ := blocks("a", 30)
	_, err := open(t, url).Get(t.Context(), keys)
	return err
}

func TestANodesCertificateNamesItOrTheSeed(t *testing.T) {
	cluster, url := secureCluster(t)
	checkSharing(t, url)
	present(t, cluster[1], "127.0.0.1", false)
	require.NoError(t, firstError(t, url))
	require.NoError(t, open(t, url).Set(t.Context(), []string{"a", "b", "c"}, [][]byte{{1}, {2}, {3}}))

	present(t, cluster[1], "other.example", false)
	require.ErrorContains(t, firstError(t, url), "certificate is valid for other.example")
	present(t, cluster[1], "127.0.0.1", true)
	require.ErrorContains(t, firstError(t, url), "unknown authority")
	present(t, cluster[0], "127.0.0.1", false)
	require.ErrorContains(t, firstError(t, url), "localhost")
}

func TestAClusterThatHidesItsLayoutNamesThePermission(t *testing.T) {
	cluster, url := secureCluster(t)
	testenv.RedisDo(t, cluster[0], "ACL", "SETUSER", "reader", "-cluster|slots")
	err := firstError(t, url)
	require.ErrorContains(t, err, "+cluster|slots")
	assert.NotContains(t, err.Error(), "MOVED")
	_, err = open(t, url).Survey(t.Context(), under(""))
	require.ErrorContains(t, err, "+cluster|slots")

	single := testenv.RedisServer(t, "")
	testenv.RedisDo(t, single, strings.Fields("ACL SETUSER reader on >hunter2 ~cistern:* +get +set +ping")...)
	checkSharing(t, "redis://reader:hunter2@"+single.Addr+forBulk)
}
