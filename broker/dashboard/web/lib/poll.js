export const POLL_MS = 1000;

/**
 * Runs `task` now and then once a second, one run at a time, until `signal` aborts. Nothing runs
 * while the tab is hidden.
 * @param {AbortSignal} signal
 * @param {(signal: AbortSignal) => Promise<void>} task
 * @param {(error: unknown) => void} report Told after each run: its error, or null.
 * @returns {() => void} Abandons the run in progress, whose answer is out of date, and starts one.
 */
export function poll(signal, task, report) {
  let current = new AbortController();
  let timer = 0;

  function stop() {
    current.abort();
    clearTimeout(timer);
  }

  async function run() {
    stop();
    if (signal.aborted || document.hidden) return;
    const mine = (current = new AbortController());
    const outcome = await task(mine.signal).then(
      () => null,
      (/** @type {unknown} */ error) => error,
    );
    if (mine.signal.aborted) return;
    timer = setTimeout(run, POLL_MS);
    report(outcome);
  }

  signal.addEventListener("abort", stop);
  document.addEventListener("visibilitychange", run, { signal });
  void run();
  return run;
}
