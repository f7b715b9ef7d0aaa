package kube

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/upi-azure/upi/internal/problem"
)

func TestABadKubeconfigIsNamedAndNotQuoted(t *testing.T) {
	ca := newCA("root")
	wrongKey := &clientcmdapi.AuthInfo{ClientCertificateData: ca.certPEM(), ClientKeyData: []byte("hunter2")}
	for _, kubeconfig := range []string{"", "hunter2", "users: hunter2", "current-context: gone", string(kubeconfigFor("https://127.0.0.1", ca, wrongKey))} {
		_, err := New([]byte(kubeconfig), Options{})
		fails(t, err, problem.BadInput, "auth/kubeconfig")
		if strings.Contains(err.Error(), "hunter2") {
			t.Error(err)
		}
	}
}

func TestTheAdminContextOutlivesOcLogin(t *testing.T) {
	ca := newCA("root")
	config := must(clientcmd.Load(kubeconfigFor("https://127.0.0.1", ca, ca.user())))
	config.AuthInfos["kubeadmin"] = &clientcmdapi.AuthInfo{Token: "expired"}
	config.Contexts["login"], config.CurrentContext = &clientcmdapi.Context{Cluster: "demo", AuthInfo: "kubeadmin"}, "login"
	same(t, must(restConfig(must(clientcmd.Write(*config)))).CertData, ca.certPEM())
}

func TestRequestsGoThroughHTTPSProxy(t *testing.T) {
	var asked atomic.Value
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.Method + " " + r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	ca := newCA("root")
	c := must(New(kubeconfigFor("https://api.demo.invalid:6443", ca, ca.issue(time.Hour, "admin").user()),
		Options{Getenv: func(name string) string { return map[string]string{"https_proxy": proxy.URL}[name] }}))
	defer c.Close()
	_, err := c.Nodes(t.Context())
	fails(t, err, problem.Failed, "Forbidden")
	same(t, asked.Load(), any("CONNECT api.demo.invalid:6443"))
}
