package gateway

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
)

func (d *destination) dial(ctx context.Context) (net.Conn, error) {
	if d.via == nil {
		return d.dialDirect(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*dialTimeout)
	defer cancel()
	conn, err := dialProxy(ctx, d.via)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	if err = connect(conn, d.via, d.address()); !keep() {
		err = ctx.Err()
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (d *destination) dialDirect(ctx context.Context) (net.Conn, error) {
	err := errors.New("the name does not resolve")
	dialer := net.Dialer{Timeout: dialTimeout}
	for _, addr := range d.addrs {
		var conn net.Conn
		if conn, err = dialer.DialContext(ctx, "tcp", netip.AddrPortFrom(addr, uint16(d.port)).String()); err == nil {
			return conn, nil
		}
	}
	return nil, err
}

func dialProxy(ctx context.Context, proxy *url.URL) (net.Conn, error) {
	address := net.JoinHostPort(proxy.Hostname(), strconv.Itoa(portOf(proxy)))
	switch proxy.Scheme {
	case "http":
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	case "https":
		return new(tls.Dialer).DialContext(ctx, "tcp", address)
	}
	return nil, fmt.Errorf("a tunnel cannot go through the host's %s proxy; set HTTPS_PROXY to an http or https one", proxy.Scheme)
}

// connect asks the host's proxy for a tunnel.
func connect(conn net.Conn, proxy *url.URL, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user := proxy.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// A byte at a time, since whatever follows the header belongs to the tunnel.
	var head []byte
	for b := make([]byte, 1); len(head) < maxHeader && !bytes.HasSuffix(head, []byte("\r\n\r\n")); head = append(head, b...) {
		if _, err := io.ReadFull(conn, b); err != nil {
			return fmt.Errorf("the host's proxy hung up: %w", err)
		}
	}
	response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(head)), request)
	if err != nil {
		return errors.New("the host's proxy does not speak HTTP")
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the host's proxy answered with status %d", response.StatusCode)
	}
	return nil
}
