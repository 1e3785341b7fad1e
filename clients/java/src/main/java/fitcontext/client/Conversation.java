package fitcontext.client;

import fitcontext.v1.ClassifyErrorResponse;
import fitcontext.v1.ContextServiceGrpc;
import fitcontext.v1.ErrorKind;
import fitcontext.v1.FitContextRequest;
import fitcontext.v1.FitContextResponse;
import io.grpc.Deadline;
import java.util.BitSet;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * One agent's conversation: its cursor, what the server has been sent, and what the provider last said. It is for one
 * thread at a time, and needs no closing.
 */
public final class Conversation {
    // Behind a balancer each trip may reach a replica that lacks other bodies, so the last one sends them all.
    private static final int TRIPS = 4;

    private final Client client;
    private final Remote remote;
    private final String messagesKey;
    private final FitContextRequest.Builder next;
    private Uploads uploads;
    private Edits edits;
    private Class<?> form;
    private Fit<?> lastFit;
    // The usage was found in a reply, not given by the caller, so no call should fail over it.
    private boolean isGleaned;

    Conversation(Client client, Remote remote, Options options) {
        this.client = client;
        this.remote = remote;
        messagesKey = options.format().messagesKey();
        next = options.template().toBuilder();
    }

    /** The view to send. The request holds the whole history, never an earlier view. */
    public <T> Fit<T> fit(Request<T> request) {
        Parts<T> parts = request.split(messagesKey);
        if (form != parts.getClass()) { // What is kept suits only one form.
            uploads = new Uploads();
            edits = new Edits();
            form = parts.getClass();
        }
        var answer = exchange(parts, remote.newDeadline());
        var fit = new Fit<>(edits.view(parts, answer), answer);
        next.setCursor(fit.cursor()).clearFeedback();
        lastFit = fit;
        return fit;
    }

    /** As the other {@code send}, and finds the usage itself in a reply that is JSON text, a tree or a map. */
    public <T, R, E extends Exception> R send(Request<T> request, ProviderCall<T, R, E> provider) throws E {
        R reply = send(request, provider, Replies::usageOf);
        isGleaned = true;
        return reply;
    }

    /**
     * Fits, calls the provider and learns from its usage. If the provider finds the view too long, fits it tighter and
     * calls once more. The provider's other exceptions pass through.
     *
     * @param usageOf gives, for a reply, anything that {@link #reportUsage} takes
     */
    public <T, R, E extends Exception> R send(
            Request<T> request, ProviderCall<T, R, E> provider, Function<? super R, ?> usageOf) throws E {
        for (boolean isRetry = false; ; isRetry = true) {
            Fit<T> fit = fit(request);
            R reply;
            try {
                reply = provider.call(fit.body());
            } catch (Exception error) {
                var overflow = asOverflow(error);
                if (overflow.isEmpty()) {
                    throw error;
                }
                reportOverflow(error.toString());
                if (isRetry) {
                    throw refusedTwice(fit, overflow.get(), error);
                }
                continue;
            }
            reportUsage(usageOf.apply(reply));
            return reply;
        }
    }

    /**
     * Passes on the provider's count of the last view, which corrects later estimates.
     *
     * @param usage its usage object as JSON text, a tree or a map; or the input tokens, cached ones included, as a
     *     number. Null is ignored.
     */
    public void reportUsage(Object usage) {
        isGleaned &= usage == null;
        if (usage instanceof Number tokens) {
            next.setLastInputTokens(Math.toIntExact(tokens.longValue()));
        } else if (usage != null) {
            next.setLastUsageJson(Surrogates.escaped(usage instanceof String json ? json : Json.write(usage)));
        }
    }

    /** Passes on the provider's error, when it refused the last view as too long. Later views are fitted tighter. */
    public void reportOverflow(String errorText) {
        next.setLastOverflowText(Surrogates.replaced(errorText));
    }

    /** Store this to go on in another process, with {@link Options.Builder#cursor}. */
    public String cursor() {
        return next.getCursor();
    }

    public Optional<Fit<?>> lastFit() {
        return Optional.ofNullable(lastFit);
    }

    private fitcontext.v1.Fit exchange(Parts<?> parts, Deadline deadline) {
        BitSet bodies = uploads.changes(parts.messages());
        boolean withEnvelope = !uploads.hasEnvelope(parts.envelope());
        for (int trip = 1; trip <= TRIPS; trip++) {
            var request = next.build().toBuilder().addAllHeldEditIds(edits.heldIds());
            var confirm = uploads.write(request.getConversationBuilder(), parts, bodies, withEnvelope);
            FitContextResponse response;
            try {
                response = remote.call(ContextServiceGrpc.getFitContextMethod(), request.build(), deadline);
            } catch (FitContextException error) {
                if (error.details().getOrDefault("field", "").startsWith("last_")) {
                    next.clearFeedback(); // Or it would fail every later call.
                    if (isGleaned) {
                        isGleaned = false;
                        return exchange(parts, deadline);
                    }
                }
                throw error;
            }
            confirm.accept(response.getDigests());
            if (response.hasFit()) {
                return response.getFit();
            }
            if (trip == 1) { // The server has just counted these, and asks for any that it must edit.
                bodies.clear();
                withEnvelope = false;
            }
            response.getBodiesNeeded().getIndexesList().forEach(bodies::set);
            withEnvelope |= response.getBodiesNeeded().getEnvelope();
            if (trip == TRIPS - 1) {
                bodies.set(0, parts.messages().size());
                withEnvelope = true;
            }
        }
        throw FitContextException.of("INTERNAL", "the server asked for bodies that it had been sent", Map.of(), null);
    }

    private Optional<ClassifyErrorResponse> asOverflow(Exception error) {
        try {
            return Optional.of(client.classifyError(Replies.statusOf(error), error.toString()))
                    .filter(diagnosis -> diagnosis.getKind() == ErrorKind.ERROR_KIND_CONTEXT_OVERFLOW);
        } catch (FitContextException unclassified) {
            error.addSuppressed(unclassified);
            return Optional.empty();
        }
    }

    private static ContextTooLongException refusedTwice(Fit<?> fit, ClassifyErrorResponse diagnosis, Exception error) {
        var details = Map.of(
                "userMessage", diagnosis.getUserMessage(),
                "minBudget", String.valueOf(fit.tokens()),
                "exceeded", "ceiling");
        return new ContextTooLongException(
                "the provider refused the request as too long, and again once it was fitted tighter", details, error);
    }
}
