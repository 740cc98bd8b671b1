import { Card, Heading } from "../shared/components/shell";
import { Async } from "../shared/components/states";
import { REFRESH_MS, useLoad } from "../shared/load";
import { NodesNotice } from "./nodes";
import { Pulse } from "./pulse";
import { loadNodes } from "./system";
import { Traffic } from "./traffic";
import { WorstDestinations } from "./worst_destinations";

export function OverviewPage() {
  const { data, error, reload } = useLoad(loadNodes, [], REFRESH_MS);
  return (
    <>
      <Heading title="Overview" />
      {error ? (
        // Said once, in place of figures that would only seem to be live.
        <Card>
          <Async of={{ error, reload }}>{() => null}</Async>
        </Card>
      ) : (
        <>
          {data && <NodesNotice of={data} />}
          <Pulse />
          <Traffic />
          <WorstDestinations />
        </>
      )}
    </>
  );
}
