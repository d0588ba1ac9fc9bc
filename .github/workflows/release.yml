# Builds the wheels, the archives and the image. For a tag it also drafts a release with them, and pushes the image.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUST: "1.95.0"

jobs:
  program:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # On Linux it builds in a container with glibc 2.28, and maturin checks that the program needs no newer one.
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: ${{ env.RUST }}
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --out wheels
      - name: Install the wheel, run the demo, and read a PDF
        run: |
          pip install wheels/*.whl
          factwarden demo
          factwarden import shared/formats/tests/files/pier.pdf
      - name: Pack the archive
        env:
          NAME: factwarden-${{ matrix.target }}
        run: |
          mkdir dist "$NAME"
          cp wheels/*.whl dist/
          cp LICENSE README.md "$(python -c 'import shutil; print(shutil.which("factwarden").replace(".EXE", ".exe"))')" "$NAME/"
          python -c 'import os, shutil; name = os.environ["NAME"]; shutil.make_archive(f"dist/{name}", "zip" if os.name == "nt" else "gztar", ".", name)'
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.target }}
          path: dist

  client:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: pipx run build --outdir dist clients/python
      - uses: actions/upload-artifact@v4
        with:
          name: dist-client
          path: dist

  image:
    needs: [program, client]
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag factwarden . && docker run --rm factwarden --version
      - if: github.ref_type == 'tag'
        env:
          TOKEN: ${{ github.token }}
          # The repository variable REGISTRY names the container registry. Without it, the image is only built.
          REGISTRY: ${{ vars.REGISTRY }}
        run: |
          [ -n "$REGISTRY" ] || exit 0
          image="$REGISTRY/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME"
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker tag factwarden "$image"
          docker push "$image"

  draft:
    if: github.ref_type == 'tag'
    needs: [program, client, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          (cd dist && sha256sum -- * > ../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes dist/* SHA256SUMS
