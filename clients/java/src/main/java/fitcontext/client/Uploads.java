package fitcontext.client;

import com.google.protobuf.ByteString;
import fitcontext.v1.Digests;
import fitcontext.v1.Entry;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;

/** The digests of what was sent before, each good for as long as the value at its position stays the same. */
final class Uploads {
    private static final int DIGEST_SIZE = 32;

    private final List<Snapshot> snapshots = new ArrayList<>();
    private byte[] digests = new byte[0];
    private Snapshot envelope;
    private ByteString envelopeDigest;

    /** The indexes of the messages that the server has not been sent. */
    BitSet changes(List<?> messages) {
        int count = messages.size();
        snapshots.addAll(Collections.nCopies(Math.max(0, count - snapshots.size()), null));
        snapshots.subList(count, snapshots.size()).clear();
        if (digests.length < count * DIGEST_SIZE) {
            digests = Arrays.copyOf(digests, 2 * count * DIGEST_SIZE);
        }
        var changed = new BitSet();
        for (int index = 0; index < count; index++) {
            var snapshot = snapshots.get(index);
            if (snapshot == null || !snapshot.matches(messages.get(index))) {
                changed.set(index);
            }
        }
        return changed;
    }

    boolean hasEnvelope(Object current) {
        return envelope != null && envelope.matches(current);
    }

    /**
     * Writes the chosen bodies, and digests for the rest.
     *
     * @return what takes the answer's digests. Until then nothing is remembered, so a failed call does no harm.
     */
    Consumer<Digests> write(
            fitcontext.v1.Conversation.Builder conversation, Parts<?> parts, BitSet bodies, boolean withEnvelope) {
        int[] indexes = bodies.stream().toArray();
        var sent = new ArrayList<Snapshot>();
        int knownFrom = 0;
        for (int index : indexes) {
            writeRun(conversation, knownFrom, index);
            conversation.addEntries(parts.entry(index));
            sent.add(new Snapshot(parts.messages().get(index)));
            knownFrom = index + 1;
        }
        writeRun(conversation, knownFrom, snapshots.size());
        if (withEnvelope) {
            parts.writeEnvelope(conversation);
        } else {
            conversation.setEnvelopeSha256(envelopeDigest);
        }
        var sentEnvelope = withEnvelope ? new Snapshot(parts.envelope()) : envelope;

        return told -> {
            for (int place = 0; place < indexes.length; place++) {
                var digest = told.getEntries().substring(place * DIGEST_SIZE, (place + 1) * DIGEST_SIZE);
                digest.copyTo(digests, indexes[place] * DIGEST_SIZE);
                snapshots.set(indexes[place], sent.get(place));
            }
            envelope = sentEnvelope;
            envelopeDigest = told.getEnvelope();
        };
    }

    private void writeRun(fitcontext.v1.Conversation.Builder conversation, int start, int end) {
        if (start < end) {
            var run = ByteString.copyFrom(digests, start * DIGEST_SIZE, (end - start) * DIGEST_SIZE);
            conversation.addEntries(Entry.newBuilder().setSha256(run));
        }
    }
}
