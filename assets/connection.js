// Dash keeps showing the old page when a request fails. Say so, or stale numbers would pass for new ones.
(() => {
  const send = window.fetch;
  const report = (state) => (document.documentElement.dataset.connection = state);

  window.fetch = async (...request) => {
    try {
      const response = await send(...request);
      report(response.status === 401 ? "expired" : response.status >= 500 ? "lost" : "open");
      return response;
    } catch (error) {
      if (error.name !== "AbortError") report("lost");
      throw error;
    }
  };
})();
