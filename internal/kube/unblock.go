package kube

import (
	"context"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upi-azure/upi/internal/problem"
)

// RetryMachinesWithoutImage deletes the Machines that failed, with no VM, because their gallery image was
// still being built. Nothing retries a failed Machine, but its set replaces a deleted one.
func (c *Client) RetryMachinesWithoutImage(ctx context.Context) error {
	return c.await(ctx, wait{subject: "failed Machines", limit: 5 * time.Minute, remedy: lookAtOperators, silent: true}, func(ctx context.Context) (string, error) {
		return "", c.deleteMachinesWithoutImage(ctx)
	})
}

func (c *Client) deleteMachinesWithoutImage(ctx context.Context) error {
	all, err := list[struct {
		Metadata metadata
		Spec     struct{ ProviderID string }
		Status   struct{ Phase, ErrorMessage string }
	}](ctx, c, machineObjects, "")
	for _, m := range all {
		if m.Status.Phase != "Failed" || m.Spec.ProviderID != "" || len(m.Metadata.OwnerReferences) == 0 || !strings.Contains(m.Status.ErrorMessage, "GalleryImageNotFound") {
			continue
		}
		if err := c.api.Resource(machineObjects).Namespace(m.Metadata.Namespace).Delete(quiet(ctx), m.Metadata.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		c.events.Notef("Machine %s was asked for before its image was ready, so its MachineSet makes it again", m.Metadata.Name)
	}
	return err
}

// RemoveDeniedRegistry turns off an image registry whose storage account policy denies, as OpenShift does on
// platforms without storage. The install would otherwise never end. An installed cluster is left alone.
func (c *Client) RemoveDeniedRegistry(ctx context.Context) error {
	if version, err := c.version(ctx); err != nil || version == nil || version.Available {
		return err
	}
	operator, _, err := get[conditioned](ctx, c, clusterOperators, "", "image-registry")
	all := operator.Status.Conditions
	if err != nil || all.get("Available").isTrue() || !slices.ContainsFunc(all, func(c condition) bool { return strings.Contains(c.Message, "RequestDisallowedByPolicy") }) {
		return err
	}
	config, found, err := get[struct {
		Spec struct{ ManagementState string }
	}](ctx, c, registryConfigs, "", "cluster")
	if err != nil || !found || config.Spec.ManagementState == "Removed" {
		return err
	}
	if _, err := c.api.Resource(registryConfigs).Patch(quiet(ctx), "cluster", types.MergePatchType, []byte(`{"spec":{"managementState":"Removed"}}`), metav1.PatchOptions{}); err != nil {
		return err
	}
	c.events.Warn(problem.Warning(problem.At("operator image-registry"), "policy denies its storage account, so the internal image registry is turned off to let the install end",
		"to turn it on, give it storage that policy allows and set managementState to Managed:\noc edit configs.imageregistry.operator.openshift.io/cluster"))
	return nil
}
