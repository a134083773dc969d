package fleet

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"github.com/ablate/ablate/internal/hint"
)

// TLS is a user's choice of how to secure a connection. The zero value is none.
type TLS struct {
	On                        bool
	CA, Cert, Key, ServerName string
}

// Config reads the files.
func (t TLS) Config() (config *tls.Config, err error) {
	if t == (TLS{}) {
		return nil, nil
	}
	config = &tls.Config{ServerName: t.ServerName}
	if t.CA != "" {
		if config.RootCAs, err = ReadAuthorities(t.CA); err != nil {
			return nil, err
		}
	}
	if (t.Cert == "") != (t.Key == "") {
		return nil, errors.New("--tls-cert and --tls-key go together")
	}
	if t.Cert == "" {
		return config, nil
	}
	// It is read for each connection, since a worker may outlive a certificate.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(t.Cert, t.Key)
		if err != nil {
			return nil, hint.With(fmt.Errorf("cannot use the certificate %s with the key %s: %w", t.Cert, t.Key, err), "both are files in PEM")
		}
		return &pair, nil
	}
	_, err = config.GetClientCertificate(nil)
	return config, err
}

// ReadAuthorities reads the certificates to trust from a file.
func ReadAuthorities(file string) (*x509.CertPool, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", file)
	}
	return pool, nil
}
