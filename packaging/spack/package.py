from spack.package import depends_on, license, variant, version
from spack_repo.builtin.build_systems.cargo import CargoPackage


class Looplens(CargoPackage):
    """Says which loops of a program got faster, why, and whether to believe it."""

    license("MIT")

    # No archive is published, so this version is built from a checkout, with `spack dev-build`.
    version("0.1.0")

    variant("server", default=True, description="The dashboard, and comparisons on the command line")

    depends_on("c", type="build")
    depends_on("rust@1.95:", type="build")

    @property
    def build_args(self) -> list[str]:
        features = [] if self.spec.satisfies("+server") else ["--no-default-features"]
        return ["--locked", *features]
