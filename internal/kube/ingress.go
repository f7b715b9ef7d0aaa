package kube

import (
	"cmp"
	"context"
	"net/netip"
	"time"

	"github.com/upi-azure/upi/internal/problem"
)

const (
	routerLimit  = 15 * time.Minute
	consoleLimit = 2 * time.Minute

	lookAtIngress = "run the command again to go on waiting, or see what holds the router up:\n" +
		"oc describe clusteroperator ingress\noc -n openshift-ingress describe service router-default"
)

// RouterAddress waits for the IP address that *.apps must point to. A limit of zero is 15 minutes.
func (c *Client) RouterAddress(ctx context.Context, limit time.Duration) (string, error) {
	type service struct {
		Status struct {
			LoadBalancer struct{ Ingress []struct{ IP string } }
		}
	}
	var address string
	w := wait{subject: "router address", limit: cmp.Or(limit, routerLimit), remedy: lookAtIngress}
	err := c.await(ctx, w, func(ctx context.Context) (string, error) {
		router, found, err := get[service](ctx, c, services, "openshift-ingress", "router-default")
		if err != nil || !found {
			return "the ingress operator has not made the service router-default", err
		}
		for _, ingress := range router.Status.LoadBalancer.Ingress {
			if ip, err := netip.ParseAddr(ingress.IP); err == nil && ip.Is4() {
				address = ip.String()
				return "", nil
			}
		}
		// The operator passes on the cloud controller's error, such as a policy that denies the address.
		operator, _, err := get[conditioned](ctx, c, clusterOperators, "", "ingress")
		return because("the cloud controller has given router-default no address", operatorFrom(operator).Message), err
	})
	return address, err
}

// ConsoleURL waits up to two minutes for the web console's address. A cluster works without one, so it returns ""
// if there is none, with a warning unless the console is switched off. It fails only if ctx ends.
func (c *Client) ConsoleURL(ctx context.Context) (string, error) {
	type route struct{ Spec struct{ Host string } }
	var address string
	w := wait{subject: "console", limit: consoleLimit, silent: true, remedy: "see why:\noc describe clusteroperator console"}
	err := c.await(ctx, w, func(ctx context.Context) (string, error) {
		console, _, err := get[route](ctx, c, routes, "openshift-console", "console")
		if err != nil {
			return "", err
		}
		if console.Spec.Host != "" {
			address = "https://" + console.Spec.Host
			return "", nil
		}
		if _, enabled, err := get[conditioned](ctx, c, clusterOperators, "", "console"); !enabled {
			return "", err
		}
		return "the console has no route", nil
	})
	if err != nil && ctx.Err() == nil {
		_, problems := problem.From(err)
		c.events.Warn(problems...)
		return "", nil
	}
	return address, err
}
