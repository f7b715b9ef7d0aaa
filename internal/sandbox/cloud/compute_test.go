package cloud

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestVMRefusals(t *testing.T) {
	paid := obj{"publisher": "redhat", "offer": "rh-ocp-worker", "sku": "rh-ocp-worker", "version": "4.17.2024100419"}
	plan := obj{"publisher": "redhat", "product": "rh-ocp-worker", "name": "rh-ocp-worker"}
	for name, c := range map[string]struct {
		code   string
		values obj
	}{
		"sound":           {"", nil},
		"unknown size":    {"InvalidParameter", obj{sizeField: "Standard_Z1"}},
		"generation":      {"BadRequest", obj{sizeField: "Standard_D4_v2"}},
		"architecture":    {"BadRequest", obj{sizeField: "Standard_D8ps_v5"}},
		"premium disk":    {"InvalidParameter", obj{sizeField: "Standard_D8_v5", osDiskField + ".managedDisk.storageAccountType": "Premium_LRS"}},
		"NVMe":            {"InvalidParameter", obj{sizeField: "Standard_D8s_v6", imageField: paid, "plan": plan}},
		"trusted launch":  {"BadRequest", obj{securityField + ".securityType": "TrustedLaunch"}},
		"custom data":     {"InvalidParameter", obj{osProfileField + ".customData": strings.Repeat("AAAA", 21846)}},
		"user":            {"InvalidParameter", obj{osProfileField + ".adminUsername": "root"}},
		"password":        {"InvalidParameter", obj{osProfileField + ".adminPassword": "password"}},
		"small disk":      {"OperationNotAllowed", obj{osDiskField + ".diskSizeGB": 8}},
		"missing image":   {"NotFound", obj{imageField: obj{"id": idOf(imageType, "absent")}}},
		"missing offer":   {"PlatformImageNotFound", obj{imageField + ".offer": "absent"}},
		"needless plan":   {"VMMarketplaceInvalidInput", obj{"plan": plan}},
		"missing plan":    {"VMMarketplaceInvalidInput", obj{imageField: paid}},
		"terms":           {"MarketplacePurchaseEligibilityFailed", obj{imageField: paid, "plan": plan}},
		"quota":           {"OperationNotAllowed", obj{sizeField: "Standard_D32s_v3"}},
		"restricted zone": {"SkuNotAvailable", obj{"zones": []string{"2"}}},
		"no capacity":     {"ZonalAllocationFailed", obj{"zones": []string{"3"}}},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, Options{Conditions: Conditions{LowQuota: true}}, func(r rig) {
				r.RestrictSize("Standard_D8s_v3", "eastus", "2")
				r.SetCapacity("Standard_D8s_v3", "3", false)
				r.expect(c.code, "PUT", idOf(vmType, "vm"), with(r.vmBody("vm"), c.values))
			})
		})
	}
}

func TestRefusedVMReservesItsNIC(t *testing.T) {
	play(t, Options{}, func(r rig) {
		r.expect("InvalidParameter", "PUT", idOf(vmType, "vm"), with(r.vmBody("vm"), obj{sizeField: "none"}))
		r.expect("NicReservedForAnotherVm", "DELETE", idOf(nicType, "vm"), "")
		time.Sleep(nicReservation)
		r.expect("", "DELETE", idOf(nicType, "vm"), "")
	})
}

func TestVMLifeCycle(t *testing.T) {
	play(t, Options{}, func(r rig) {
		vm, disk, body := idOf(vmType, "vm"), idOf(diskType, "vm"), r.vmBody("vm")
		made := r.expect("", "PUT", vm, body)
		equal(t, "state", made.Str("properties.provisioningState"), creating)
		equal(t, "secrets given back", strings.Contains(encode(made.Doc), "e30=") || strings.Contains(encode(made.Doc), "Not-a-secret"), false)
		equal(t, "managedBy", r.doc(disk).Str("managedBy"), vm)
		r.expect("", "PATCH", disk, `{"tags":{"a":"b"}}`)
		equal(t, "disk tag", r.doc(disk).Str("tags.a"), "b")
		r.expect("PropertyChangeNotAllowed", "PUT", vm, with(body, obj{osProfileField + ".customData": "W10="}))
		equal(t, "re-PUT", r.expect("", "PUT", vm, body).Str("properties.provisioningState"), updating)
		r.expect("NicInUse", "DELETE", idOf(nicType, "vm"), "")
		r.expect("OperationNotAllowed", "DELETE", disk, "")
		r.expect("", "DELETE", vm, "")
		r.expect("ConflictingUserInput", "PUT", vm, body) // the disk was only detached
		r.expect("", "DELETE", disk, "")
		r.expect("", "PUT", vm, with(body, obj{osDiskField + ".deleteOption": "Delete"}))
		r.expect("", "DELETE", vm, "")
		r.expect("ResourceNotFound", "GET", disk, "")
	})
}

// lateGuest reports ready after an hour.
type lateGuest struct{ deleted chan string }

func (lateGuest) Boot(ctx context.Context, m *Machine) {
	m.Log("booting with " + string(m.CustomData))
	if sleep(ctx, time.Hour) == nil {
		m.Ready()
	}
}

func (g lateGuest) Deleted(m *Machine) { g.deleted <- m.ID }

func TestSilentGuestTimesOut(t *testing.T) {
	play(t, Options{}, func(r rig) {
		vm, guest := idOf(vmType, "vm"), lateGuest{make(chan string, 1)}
		r.SetGuest(guest)
		r.expect("OSProvisioningTimedOut", "PUT", vm, r.vmBody("vm"))
		equal(t, "minutes", int(r.Clock().Now().Minutes()), 40)
		log := r.call("POST", vm+"/retrieveBootDiagnosticsData", "").Str("serialConsoleLogBlobUri")
		equal(t, "serial log", string(r.FetchBlob(log, subnet).Body), "booting with {}\n")
		time.Sleep(2 * time.Hour)
		equal(t, "expired URL", r.FetchBlob(log, subnet).Code, "AuthenticationFailed")
		view := r.call("GET", vm+"/instanceView", "")
		equal(t, "status", view.Docs("statuses")[0].Str("code"), "ProvisioningState/failed/OSProvisioningTimedOut")
		equal(t, "came up late", view.has("vmAgent"), true)
		r.expect("", "DELETE", vm, "")
		equal(t, "deleted", <-guest.deleted, vm)
	})
}

func TestSpeedZeroIsStillAsynchronous(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := rig{New(Options{BaseURL: origin}), t}
		defer r.Close()
		r.SetGuest(lateGuest{})
		r.seed(group, plainBody)
		first := r.call("PUT", vnet, vnetBody)
		equal(t, "state", r.doc(vnet).Str("properties.provisioningState"), updating)
		equal(t, "pace", first.header.Get("Retry-After-Ms"), "1")
		time.Sleep(5 * time.Millisecond)
		r.expect("OSProvisioningTimedOut", "PUT", idOf(vmType, "vm"), r.vmBody("vm"))
		equal(t, "timed out within seconds", r.Clock().Now() < 10*time.Second, true)
	})
}

func TestGallery(t *testing.T) {
	play(t, Options{}, func(r rig) {
		gallery := idOf(galleryType, "gallery")
		definition := gallery + "/images/rhcos"
		r.seed(account, accountBody)
		r.seed(account+"/blobServices/default/containers/vhd", `{}`)
		uri, err := r.PutVHD(BlobName{"account", "vhd", "rhcos.vhd"})
		equal(t, "error", err, nil)
		version := with(plainBody, obj{sourceField: obj{"uri": uri, "storageAccountId": account}})
		r.expect("InvalidParameter", "PUT", gallery+"-1", plainBody)
		r.expect("", "PUT", gallery, plainBody)
		r.expect("", "PUT", definition, `{"location":"eastus","properties":{"osType":"Linux","osState":"Generalized","hyperVGeneration":"V2",
			"identifier":{"publisher":"p","offer":"o","sku":"s"},"features":[{"name":"SecurityType","value":"TrustedLaunch"}]}}`)
		r.expect("InvalidParameter", "PUT", definition+"/versions/417.94.202410090854", version)
		building := r.call("PUT", definition+"/versions/1.0.0", version)
		vm := with(r.vmBody("vm"), obj{imageField: obj{"id": definition + "/versions/latest"}})
		r.expect("GalleryImageNotFound", "PUT", idOf(vmType, "vm"), vm)
		equal(t, "version", r.finish(building), "")
		r.expect("BadRequest", "PUT", idOf(vmType, "vm"), vm)
		r.expect("", "PUT", idOf(vmType, "vm"), with(vm, obj{securityField + ".securityType": "TrustedLaunch"}))
		r.expect("CannotDeleteResource", "DELETE", gallery, "")
		r.expect("", "DELETE", group, "")
		equal(t, "resources left", len(r.Resources()), 0)
	})
}

func BenchmarkHundredVMs(b *testing.B) {
	for b.Loop() {
		r := rig{New(Options{BaseURL: origin}), b}
		r.seed(group, plainBody)
		r.seed(vnet, vnetBody)
		for i := range 100 {
			name := fmt.Sprint("vm", i)
			if a := r.call("PUT", idOf(vmType, name), r.vmBody(name)); a.status != 201 {
				b.Fatal(a.Doc)
			}
		}
		r.Close()
	}
}
