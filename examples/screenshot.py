"""Makes the README's screenshot from the invented sample. It needs Playwright, and Chromium on PATH.

python examples/screenshot.py [docs/screenshot.png]
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
QUOTH = [sys.executable, "-m", "quoth"]
QUESTION = "when does the ferry leave?"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def photograph(chromium: str, address: str, target: Path) -> None:
    """Asks the question, and follows the best hit into its conversation."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        page = browser.new_page(viewport={"width": 1080, "height": 705}, color_scheme="light")
        page.goto(address)
        page.get_by_role("searchbox").fill(QUESTION)
        page.keyboard.press("Enter")
        page.locator("#results [data-item]").first.click()
        page.wait_for_url("**/conversations/**")
        # From the top, so that no message is cut in half.
        page.locator(".turn mark").first.wait_for()
        page.evaluate("scrollTo(0, 0)")
        page.mouse.move(0, 0)
        page.screenshot(path=target)
        browser.close()


def main() -> None:
    target = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "docs" / "screenshot.png"
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        sys.exit("Chromium is not on PATH.")
    with tempfile.TemporaryDirectory() as home:
        # None of the user's own settings, such as a vault, may get into the picture.
        env = {name: value for name, value in os.environ.items() if not name.startswith("QUOTH_")}
        env |= {"QUOTH_HOME": home, "QUOTH_EMBEDDER": "none", "QUOTH_TIMEZONE": "UTC"}
        subprocess.run([*QUOTH, "import", ROOT / "examples" / "sample", "--unlinked"], env=env, check=True)
        with subprocess.Popen([*QUOTH, "serve", "--port", "0"], env=env, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                photograph(chromium, server.stdout.readline().strip(), target)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
