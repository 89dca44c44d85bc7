# The Debian package. scripts/dist runs nfpm in the folder that it has filled for the archive.
name: svcmap
arch: ${ARCH}
version: ${VERSION}
release: "1"
section: net
priority: optional
maintainer: The svcmap authors
homepage: https://github.com/svcmap/svcmap
license: Apache-2.0
description: |-
  map of which service depends on which
  svcmap turns flow logs, request metrics and traces into one graph, and keeps
  its history. The server and the agent stay off until they are enabled.
recommends: [ca-certificates]
umask: 0o022
contents:
  - {src: svcmap, dst: /usr/bin/svcmap}
  - {src: systemd/*.service, dst: /usr/lib/systemd/system/}
  # They may come to hold tokens. systemd hands them to the services as credentials.
  - {src: systemd/*.yaml, dst: /etc/svcmap/, type: config|noreplace, file_info: {mode: 0o600}}
  - {src: completions/svcmap.bash, dst: /usr/share/bash-completion/completions/svcmap}
  - {src: completions/svcmap.zsh, dst: /usr/share/zsh/vendor-completions/_svcmap}
  - {src: completions/svcmap.fish, dst: /usr/share/fish/vendor_completions.d/svcmap.fish}
  - {src: LICENSE, dst: /usr/share/doc/svcmap/copyright}
  - {src: THIRD-PARTY-NOTICES, dst: /usr/share/doc/svcmap/}
  - {src: ./*.md, dst: /usr/share/doc/svcmap/}
  - {src: docs/*, dst: /usr/share/doc/svcmap/docs/}
scripts:
  postinstall: package/reload-units
  preremove: package/stop-units
  postremove: package/reload-units
