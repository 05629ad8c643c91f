name: Publish

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read
      packages: write
    env:
      CHART: deploy/helm/ballast
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: azure/setup-helm@v4
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Check that the tag is the chart's version
        run: |
          version=$(yq .version "$CHART/Chart.yaml")
          if [[ "$GITHUB_REF_NAME" != "v$version" ]]; then
            echo "The tag is $GITHUB_REF_NAME, but the chart's version is $version." >&2
            exit 1
          fi
          echo "VERSION=$version" >> "$GITHUB_ENV"
          echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >> "$GITHUB_ENV"
      - name: Push the images
        run: |
          push() {
            docker buildx build --push --platform linux/amd64,linux/arm64 --target "$1" --tag "$REGISTRY/$2:$VERSION" \
              --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          }
          push scheduler ballast
          push labeller ballast-labeller
      - name: Push the chart, pointing at those images
        run: |
          yq --inplace '.image.registry = strenv(REGISTRY)' "$CHART/values.yaml"
          helm package "$CHART"
          helm push "ballast-$VERSION.tgz" "oci://$REGISTRY/charts"
