"""compile_cost.py COMPILER EIGEN_INCLUDE_FOLDER: the CPU time to compile users' files, against plain Eigen's."""

import resource
import subprocess
import sys
from pathlib import Path

FUNCTION = "Eigen::MatrixXd scores(const Eigen::MatrixXd& X, const Eigen::MatrixXd& Y) {{ {} }}\n"
EIGEN = "#include <Eigen/Dense>\n"
EVERYTHING = "#include <lowdim/lowdim.hpp>\n"
EIGEN_PCA = """const Eigen::MatrixXd C = X.rowwise() - X.colwise().mean();
const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(C.transpose() * C);
return C * solver.eigenvectors().rightCols(2);"""
ONE_VIEW = ["PCA", "RobustPCA", "KernelPCA", "PPCA", "BayesianPCA", "FactorAnalysis", "Autoencoder"]
TWO_VIEWS = ["PLS", "CCA", "SupervisedPCA", "ProbabilisticPLS", "ProbabilisticCCA"]
FIT_ARGUMENTS = dict.fromkeys(ONE_VIEW, "X") | dict.fromkeys(TWO_VIEWS, "X, Y") | {"PLSDA": "X, std::vector<int>()"}


def fit(model: str) -> str:
    views = FIT_ARGUMENTS[model]
    return FUNCTION.format(f"return lowdim::{model}<double>({{.n_components = 2}}).fit({views}).transform(X);")


def seconds(source: str, *flags: str) -> float:
    """The least of three runs."""
    compiler, eigen = sys.argv[1:]
    include = Path(__file__).parents[1] / "include"
    command = [compiler, "-std=c++20", "-O2", "-fopenmp", f"-I{include}", "-isystem", eigen, *flags]
    times = []
    for _ in range(3):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([*command, "-c", "-xc++", "-", "-o", "/dev/null"], input=source, text=True, check=True)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return float(min(times))


def main() -> None:
    dense = seconds(EIGEN)
    rows = [
        ("includes `lowdim.hpp`", seconds(EVERYTHING), "includes `<Eigen/Dense>`", dense, 4),
        (
            "includes `pca.hpp`, fits and transforms",
            seconds("#include <lowdim/pca.hpp>\n" + fit("PCA")),
            "the same with Eigen's eigensolver",
            seconds(EIGEN + FUNCTION.format(EIGEN_PCA)),
            1,
        ),
        (
            "compiled: includes `lowdim.hpp`, fits the costliest model",
            max(seconds(EVERYTHING + fit(model), "-DLOWDIM_COMPILED") for model in FIT_ARGUMENTS),
            "includes `<Eigen/Dense>`",
            dense,
            2,
        ),
    ]
    print("| a file that | s | against one that | s | ratio | limit |\n|---|--:|---|--:|--:|--:|")
    for name, own, rival, theirs, limit in rows:
        print(f"| {name} | {own:.2f} | {rival} | {theirs:.2f} | {own / theirs:.2f} | {limit} |")


if __name__ == "__main__":
    main()
