import { History } from "lucide-react";
import { useMatch } from "react-router";
import { Button } from "@/components/Button";
import { Time } from "@/components/Time";
import { useAddress, useAsOf } from "@/lib/address";

export function PastBanner() {
  const asOf = useAsOf();
  const [, update] = useAddress();
  const onAssetPage = useMatch("/assets/*");
  if (!asOf) return null;
  const moment = (
    <strong className="font-semibold">
      <Time value={asOf} exact />
    </strong>
  );
  return (
    <section
      aria-label="Time travel"
      className="flex shrink-0 items-center gap-2.5 border-b border-past/25 bg-past-soft gutter py-1.5 text-past"
    >
      <History />
      <p role="status" className="flex-1">
        {onAssetPage ? (
          <>You are viewing the past, as of {moment}.</>
        ) : (
          <>This page shows the present. Assets will open as of {moment}.</>
        )}
      </p>
      <Button size="sm" className="border-past/35 text-past" onClick={() => update({ asOf: null })}>
        Back to now
      </Button>
    </section>
  );
}
