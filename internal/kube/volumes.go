package kube

import (
	"context"
	"time"
)

// VolumeDisks lists the Azure IDs of the disks behind the cluster's persistent volumes. It gives up after five seconds.
func (c *Client) VolumeDisks(ctx context.Context) (ids []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	all, err := list[struct {
		Spec struct {
			CSI struct{ Driver, VolumeHandle string }
		}
	}](ctx, c, volumes, "")
	for _, volume := range all {
		if volume.Spec.CSI.Driver == "disk.csi.azure.com" {
			ids = append(ids, volume.Spec.CSI.VolumeHandle)
		}
	}
	return ids, err
}
