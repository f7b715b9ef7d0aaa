package install

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/upi-azure/upi/internal/bootlog"
	"github.com/upi-azure/upi/internal/kube"
	"github.com/upi-azure/upi/internal/problem"
	"github.com/upi-azure/upi/internal/redact"
	"github.com/upi-azure/upi/internal/resource"
	"github.com/upi-azure/upi/internal/survey"
	"github.com/upi-azure/upi/internal/workdir"
)

const (
	bundleFile = "upi-diagnose.tar.gz"
	// Azure has waited this long for a VM that it shows as Failed, and bootstrap needs about the other to come up.
	provisioningLimit = 40 * time.Minute
	bootstrapBoots    = 2 * time.Minute
	workerAsksWithin  = 12 * time.Minute
)

// Diagnosis is why a cluster is stuck. Without problems, nothing is known to be wrong.
type Diagnosis struct {
	Problems problem.List `json:"problems"`
	// Waiting names the machines that are not up yet and show no fault.
	Waiting []string `json:"waiting"`
	Bundle  string   `json:"bundle"`
}

// Diagnose reads the serial logs and the cluster, and writes what it saw to a bundle without secrets.
func (r *Run) Diagnose(ctx context.Context) (Diagnosis, error) {
	in, err := r.loadAsIs()
	if err != nil {
		return Diagnosis{}, err
	}
	if err := r.signIn(ctx, in.Cloud, in.record); err != nil {
		return Diagnosis{}, err
	}
	return r.diagnose(ctx, in)
}

// withDiagnosis adds the cause, and a bundle, to a wait that ran out or a machine that stalled.
func (r *Run) withDiagnosis(ctx context.Context, in *inputs, err error) error {
	if err == nil || r.az == nil || ctx.Err() != nil {
		return err
	}
	class, problems := problem.From(err)
	if _, stuck := errors.AsType[stalled](err); !stuck && class != problem.TimedOut {
		return err
	}
	d, failure := r.diagnose(ctx, in)
	if failure != nil {
		r.Events.Notef("The cause could not be looked into: %v", failure)
		return err
	}
	r.Events.Notef("The serial logs and the cluster's state, without secrets, are in %s", d.Bundle)
	// The diagnosis knows more of a machine than the wait that gave up on it.
	problems = slices.DeleteFunc(problems, func(p problem.Problem) bool {
		return slices.ContainsFunc(d.Problems, func(found problem.Problem) bool {
			return p.Place.Field != "" && slices.Contains(strings.Split(found.Place.Field, ", "), p.Place.Field) && found.Severity == p.Severity
		})
	})
	return &problem.Report{Class: class, Problems: append(d.Problems, problems...)}
}

func (r *Run) diagnose(ctx context.Context, in *inputs) (Diagnosis, error) {
	b := r.outline(in)
	vms, err := survey.ListVMs(ctx, r.az, b.Group, b.Owner)
	if err != nil {
		return Diagnosis{}, err
	}
	cluster, err := r.cluster(in.record)
	if err != nil {
		return Diagnosis{}, err
	}
	defer cluster.Close()
	d := Diagnosis{Problems: problem.List{}, Waiting: []string{}, Bundle: r.dir.Path(bundleFile)}
	files := map[string][]byte{}
	named := map[bootlog.Cause]int{}
	for _, each := range r.readBoots(ctx, vms, serverAge(vms)) {
		files["serial/"+each.vm.Name()+".log"] = each.log
		switch {
		case each.err != nil:
			d.Problems = append(d.Problems, problem.Warning(problem.At(each.vm.Name()), "its serial log cannot be read: "+each.err.Error(), "look under Boot diagnostics in the Azure portal"))
		case each.finding != nil && !outgrown(ctx, each, vms, cluster):
			if i, again := named[each.finding.Cause]; again {
				d.Problems[i].Place.Field += ", " + each.vm.Name()
			} else {
				named[each.finding.Cause], d.Problems = len(d.Problems), append(d.Problems, each.finding.Problem)
			}
		case !each.vm.Ready():
			d.Waiting = append(d.Waiting, each.vm.Name())
		}
	}
	if status, err := cluster.Status(ctx); err != nil {
		files["cluster.txt"] = []byte(err.Error())
	} else {
		files["cluster.json"] = asJSON(status)
		d.Problems = slices.Concat(d.Problems, silentWorkers(vms, status), clusterProblems(status))
	}
	files["resources.json"], files["findings.json"] = asJSON(r.evidence(ctx, in, vms)), asJSON(d.Problems)
	return d, r.writeBundle(files)
}

func serverAge(vms []survey.VM) func(survey.VM) time.Duration {
	return func(vm survey.VM) time.Duration {
		bootstrap, up := bootstrapUp(vms)
		switch {
		case !up:
			return 0
		case vm.Failed() && !bootstrap.Created().After(vm.Created().Add(bootstrapBoots)):
			return provisioningLimit
		}
		return max(time.Since(bootstrap.Created())-bootstrapBoots, time.Second)
	}
}

// A worker gets its config from inside the network, and then pulls images before it asks to join. That failing shows in no serial log.
func silentWorkers(vms []survey.VM, status kube.Status) problem.List {
	var names []string
	for _, vm := range vms {
		if vm.IsWorker() && vm.Ready() && !vm.Joined() && time.Since(vm.Created()) > workerAsksWithin && !hasNode(status.Nodes, vm) {
			names = append(names, vm.Name())
		}
	}
	if len(names) == 0 || len(status.PendingCSRs) > 0 {
		return nil
	}
	return problem.List{problem.Warning(problem.At(summarise(names)), "it has booted but not asked to join, so its image pull is probably failing",
		"let the workers' subnet reach the registries that `upi permissions` lists; the machine keeps trying")}
}

// clusterProblems is what the cluster's API shows to be wrong.
func clusterProblems(status kube.Status) (problems problem.List) {
	for _, node := range status.Nodes {
		if node.Uninitialized {
			problems = append(problems, problem.Warning(problem.At("node "+node.Name), "it is still tainted as uninitialised: the cloud controller has not found its VM, or cannot sign in to Azure",
				"if this lasts, read its log:\noc logs --namespace openshift-cloud-controller-manager --selector k8s-app=azure-cloud-controller-manager"))
		}
	}
	for _, operator := range status.Operators {
		if operator.Degraded {
			problems = append(problems, problem.Warning(problem.At("operator "+operator.Name), "it "+operator.State(), "oc describe clusteroperator "+operator.Name))
		}
	}
	return problems
}

// evidence is the resources that decide whether a machine can boot. What cannot be read is left out.
func (r *Run) evidence(ctx context.Context, in *inputs, vms []survey.VM) (docs []resource.Doc) {
	for _, vm := range vms {
		docs = append(docs, vm.Doc)
	}
	for _, each := range r.outline(in).Resources {
		if survey.Network(survey.Change{Resource: each}) || each.Type == resource.StorageAccount || each.Type == resource.NIC && each.Stage != resource.StageWorkers {
			if doc, _ := r.az.Get(ctx, each.ID); doc != nil {
				docs = append(docs, doc)
			}
		}
	}
	return docs
}

func asJSON[T any](value T) []byte {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return []byte(err.Error())
	}
	return data
}

func (r *Run) writeBundle(files map[string][]byte) error {
	password, _ := r.dir.Read(workdir.KubeadminPassword) // without the file there is none to hide
	secrets := append(redact.FromEnv(r.Getenv), strings.TrimSpace(string(password)))
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text := redact.Text(string(files[name]), secrets...)
		errs = append(errs, archive.WriteHeader(&tar.Header{Name: "upi-diagnose/" + name, Mode: 0o600, Size: int64(len(text)), ModTime: time.Now()}))
		_, err := archive.Write([]byte(text))
		errs = append(errs, err)
	}
	if err := errors.Join(append(errs, archive.Close(), zipped.Close())...); err != nil {
		return err
	}
	return workdir.WriteFile(r.dir.Path(bundleFile), packed.Bytes())
}
