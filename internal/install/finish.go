package install

import (
	"bytes"
	"context"
	"time"

	"github.com/upi-azure/upi/internal/blueprint"
	"github.com/upi-azure/upi/internal/kube"
	"github.com/upi-azure/upi/internal/problem"
	"github.com/upi-azure/upi/internal/resource"
	"github.com/upi-azure/upi/internal/survey"
	"github.com/upi-azure/upi/internal/workdir"
)

// Finish points *.apps at the router, without which the console never comes up, and waits for the install.
func (r *Run) Finish(ctx context.Context, limit time.Duration) (Outcome, error) {
	in, err := r.loadPrepared()
	if err != nil {
		return Outcome{}, err
	}
	if err := r.signIn(ctx, in.Cloud, in.record); err != nil {
		return Outcome{}, err
	}
	if _, err := r.landmarks(ctx, r.outline(in)); err != nil {
		return Outcome{}, err
	}
	cluster, err := r.cluster(in.record)
	if err != nil {
		return Outcome{}, err
	}
	defer cluster.Close()
	address, err := cluster.RouterAddress(ctx, limit)
	if err != nil {
		return Outcome{}, r.withDiagnosis(ctx, in, err)
	}
	if err := r.publishIngress(ctx, in, address); err != nil {
		return Outcome{}, err
	}
	if in.MachineSets {
		if err := cluster.RetryMachinesWithoutImage(ctx); err != nil {
			return Outcome{}, err
		}
	}
	defer r.inBackground(ctx, func(ctx context.Context) bool {
		_ = cluster.RemoveDeniedRegistry(ctx) // the wait beside it reports the API's troubles
		return false
	})()
	out, err := r.awaitInstall(ctx, in, cluster, limit)
	if out.Outputs != nil {
		out.Outputs["ingressAddress"] = address
	}
	return out, err
}

func (r *Run) publishIngress(ctx context.Context, in *inputs, address string) error {
	wanted := r.blueprintInput(in)
	wanted.Facts = blueprint.Facts{RouterAddress: address, Sizes: blueprint.Sizes{}} // records need no sizes
	s, err := survey.Take(ctx, r.az, wanted, r.caller())
	if err != nil {
		return err
	}
	if err := s.Obstacles().Err(problem.Refused); err != nil {
		return err
	}
	if in.DNS.External {
		r.askForRecords(s.Blueprint, "where both the cluster and its users resolve it; the console waits for it", address, "*.apps")
	}
	if err := r.newApplier(in, s).apply(ctx, s.Changes(survey.Ingress)); err != nil {
		return err
	}
	// With this, plan and deploy can watch over the records without reaching the cluster.
	return r.setTag(ctx, s.Have(s.InternalLB), resource.TagIngress, address)
}

// WaitInstall waits for the cluster version and its operators. It writes nothing to Azure.
func (r *Run) WaitInstall(ctx context.Context, limit time.Duration) (Outcome, error) {
	in, err := r.loadAsIs()
	if err != nil {
		return Outcome{}, err
	}
	if r.signIn(ctx, in.Cloud, in.record) == nil {
		marks, err := r.landmarks(ctx, r.outline(in))
		if err != nil {
			return Outcome{}, err
		}
		if marks[0].Tag(resource.TagIngress) == "" && !in.DNS.External {
			r.Events.Warn(problem.Warning(problem.At("*.apps."+in.Domain()), "upi has not written this record, and the install cannot end without it", "run `upi finish`, which writes it and then waits"))
		}
	}
	cluster, err := r.cluster(in.record)
	if err != nil {
		return Outcome{}, err
	}
	defer cluster.Close()
	return r.awaitInstall(ctx, in, cluster, limit)
}

func (r *Run) awaitInstall(ctx context.Context, in *inputs, cluster *kube.Client, limit time.Duration) (Outcome, error) {
	if err := cluster.WaitInstall(ctx, limit); err != nil {
		return Outcome{}, r.withDiagnosis(ctx, in, err)
	}
	if err := r.trustIngress(ctx, cluster); err != nil {
		return Outcome{}, err
	}
	console, err := cluster.ConsoleURL(ctx)
	out := Outcome{Summary: in.InfraID + " is installed. Sign in to its console as kubeadmin.", Next: "upi status", Outputs: map[string]string{
		"infraID": in.InfraID, "resourceGroup": in.Group(), "apiURL": "https://api." + in.Domain() + ":6443",
		"kubeconfig": r.dir.Path(workdir.Kubeconfig), "kubeadminPasswordFile": r.dir.Path(workdir.KubeadminPassword),
	}}
	if console != "" {
		out.Outputs["consoleURL"] = console
	}
	return out, err
}

func (r *Run) trustIngress(ctx context.Context, cluster *kube.Client) error {
	updated, err := cluster.KubeconfigWithIngressCA(ctx)
	if err != nil {
		return err
	}
	if present, err := r.dir.Read(workdir.Kubeconfig); err != nil || bytes.Equal(present, updated) {
		return err
	}
	return workdir.WriteFile(r.dir.Path(workdir.Kubeconfig), updated)
}
