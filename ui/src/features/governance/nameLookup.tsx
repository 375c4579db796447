import type { Read } from "@/api/hooks";
import { Button } from "@/components/Button";
import { Notice } from "@/components/Notice";

const FAILED = "The names in use could not be checked.";

/** Why a name is not yet known to be free. An earlier answer may be from before it was taken. */
export function lookupRefusal({ data, error, fetching }: Read<unknown>) {
  if (error) return FAILED;
  return fetching || data === undefined ? "The name is being checked." : undefined;
}

export function LookupFailure({ lookup: { error, retry } }: { lookup: Read<unknown> }) {
  if (!error) return null;
  return (
    <Notice
      tone="bad"
      role="alert"
      title={FAILED}
      action={
        <Button size="sm" onClick={retry}>
          Try again
        </Button>
      }
    >
      {error.message}
    </Notice>
  );
}
