"""Peers written in R."""

import subprocess
from pathlib import Path

from row import Arrays, Peer, Result

SCRIPT = """
load_array <- function(name) {{
  file <- file(name, "rb")
  on.exit(close(file))
  shape <- readBin(file, "integer", 2, size = 8)
  matrix(readBin(file, "double", prod(shape)), shape[1], shape[2], byrow = TRUE)
}}
for (name in strsplit("{names}", " ")[[1]]) assign(name, load_array(name))
suppressMessages({{ {setup} }})
times <- c()
while ((length(times) < 3 && sum(times) < 5) || sum(times) < 2) {{
  start <- Sys.time()
  result <- {{ {work} }}
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}}
cat("\\n", format(c(min(times), {{ {answer} }}), digits = 17))
"""


def r_peer(work: str, answer: str, setup: str = "") -> Peer:
    """Times the R expression `work`, which sees the row's arrays by name. `answer` turns its `result` into a number."""

    def run(arrays: Arrays, folder: Path) -> Result:
        (folder / "peer.R").write_text(SCRIPT.format(names=" ".join(arrays), setup=setup, work=work, answer=answer))
        seconds, value = subprocess.check_output(["Rscript", "peer.R"], cwd=folder, text=True).split()[-2:]
        return Result(float(seconds), float(value))

    return run
