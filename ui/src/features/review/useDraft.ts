import { useEffect, useState } from "react";

const KEY = "cadastre.draft";

/**
 * What has been typed for a subject, or null before any edit. It outlasts a look at an affected
 * asset and a reload, and stays while the subject's name is being corrected.
 */
export function useDraft(subject: string) {
  const [draft, setDraft] = useState(() =>
    sessionStorage.getItem(`${KEY}.subject`) === subject ? sessionStorage.getItem(KEY) : null,
  );
  useEffect(() => {
    if (draft === null) return;
    try {
      sessionStorage.setItem(KEY, draft);
      sessionStorage.setItem(`${KEY}.subject`, subject);
    } catch {
      // A draft too large to store can still be reviewed.
      sessionStorage.removeItem(KEY);
    }
  }, [subject, draft]);

  function discard() {
    sessionStorage.removeItem(KEY);
    setDraft(null);
  }
  return { draft, setDraft, discard };
}
