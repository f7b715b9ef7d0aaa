# The .deb and .rpm. scripts/dist runs nfpm in a folder that holds one platform's archive contents.
name: upi
version: ${VERSION}
arch: ${ARCH}
platform: linux
section: admin
priority: optional
maintainer: The upi project
description: |-
  Install OpenShift 4 on Azure as user-provisioned infrastructure
  upi creates the Azure resources of an OpenShift cluster under your own
  names, tags, roles and networks. upi-sandbox rehearses that without Azure.
rpm:
  # Left out, this is the name of the machine that builds.
  buildhost: localhost
contents:
  - {src: upi, dst: /usr/bin/upi}
  - {src: upi-sandbox, dst: /usr/bin/upi-sandbox}
  - {src: man/*, dst: /usr/share/man/man1/}
  - {src: completions/upi.bash, dst: /usr/share/bash-completion/completions/upi}
  - {src: completions/upi.fish, dst: /usr/share/fish/vendor_completions.d/upi.fish}
  - {src: completions/_upi, dst: /usr/share/zsh/vendor-completions/_upi, packager: deb}
  - {src: completions/_upi, dst: /usr/share/zsh/site-functions/_upi, packager: rpm}
  - {src: README.md, dst: /usr/share/doc/upi/README.md}
  - {src: docs, dst: /usr/share/doc/upi/docs, type: tree}
  - {src: examples, dst: /usr/share/doc/upi/examples, type: tree}
  - {src: schema, dst: /usr/share/doc/upi/schema, type: tree}
