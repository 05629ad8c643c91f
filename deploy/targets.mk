.PHONY: manifest image-locks kind kind-down test-in-cluster

CHART := deploy/helm/ballast
KIND_CLUSTER ?= ballast
KIND_CONTEXT := kind-$(KIND_CLUSTER)

# The path of a program that the sandbox fetches.
program = "$$($(BIN)/python -c 'from scheduler.sandbox.programs import program; print(program("$(1)"))')"
KIND_KUBECTL = $(call program,kubectl) --context $(KIND_CONTEXT)
# The images get the very versions that the tests ran on. --no-config, or pyproject.toml would leave libvirt out.
COMPILE = $(BIN)/uv pip compile --quiet --no-config --python-platform linux --python-version 3.11 --generate-hashes \
	--no-header --no-annotate --constraints requirements.lock

manifest: $(READY)
	$(call program,helm) template ballast $(CHART) --namespace ballast-system > deploy/ballast.yaml.partial
	cat deploy/namespace.yaml deploy/ballast.yaml.partial > deploy/ballast.yaml
	rm deploy/ballast.yaml.partial

image-locks:
	$(COMPILE) pyproject.toml -o deploy/images/scheduler.lock
	$(COMPILE) pyproject.toml $(addprefix --extra ,aws gcp libvirt openstack proxmox vsphere) -o deploy/images/labeller.lock
	echo hatchling | $(COMPILE) - -o deploy/images/build.lock

# Needs Docker and kind. The tag is the image's ID, so that running it again rolls out what changed.
kind: $(READY)
	kind get clusters | grep -qx $(KIND_CLUSTER) || kind create cluster --name $(KIND_CLUSTER) --config kind-config.yaml --wait 3m
	docker build --target scheduler --tag ballast:dev .
	tag=dev-$$(docker image inspect --format '{{.Id}}' ballast:dev | cut -c 8-19) \
		&& docker tag ballast:dev ballast:$$tag \
		&& kind load docker-image --name $(KIND_CLUSTER) ballast:$$tag \
		&& $(KIND_KUBECTL) apply --filename deploy/namespace.yaml \
		&& $(call program,helm) --kube-context $(KIND_CONTEXT) upgrade --install ballast $(CHART) \
			--namespace ballast-system --set image.tag=$$tag --wait
	$(KIND_KUBECTL) apply --filename examples/workloads/web.yaml
	$(KIND_KUBECTL) rollout status deployment/web --timeout 5m
	$(KIND_KUBECTL) get nodes --label-columns ballast/physical-host,topology.kubernetes.io/zone
	$(KIND_KUBECTL) get pods --selector app=web --output wide

kind-down:
	kind delete cluster --name $(KIND_CLUSTER)

test-in-cluster: $(READY)
	$(BIN)/python -m tests.in_cluster $(ARGS)
