package fitcontext.bench;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import fitcontext.client.Client;
import fitcontext.client.Format;
import fitcontext.client.Options;
import fitcontext.client.Request;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Replays one OpenAI Chat request call by call, and prints the median milliseconds of the last 100 steps. */
public final class Step {
    // The JVM compiles a method fully only after some thousands of calls.
    private static final int WARM_UP_STEPS = 6000;

    private Step() {}

    public static void main(String[] args) throws IOException {
        if (args.length != 3 || List.of(args).contains("")) {
            throw new IllegalArgumentException("usage: make bench TARGET=HOST:PORT RUN=FILE [BUDGET=TOKENS]");
        }
        var run = (ObjectNode) new ObjectMapper().readTree(new File(args[1]));
        var options = Options.builder(Format.OPENAI_CHAT).budget(Integer.parseInt(args[2])).build();
        // The warm-up has other texts, so that the server has counted none of the timed run's messages.
        var warmUp = run.deepCopy();
        warmUp.path("messages").forEach(Step::reword);
        try (var client = Client.builder(args[0]).build()) {
            int steps = 0;
            while (steps < WARM_UP_STEPS) {
                steps += replay(client, options, warmUp).size();
            }
            var times = replay(client, options, run);
            var last = times.stream().skip(Math.max(0, times.size() - 100)).sorted().toList();
            double median = (last.get((last.size() - 1) / 2) + last.get(last.size() / 2)) / 2;
            System.out.printf(Locale.ROOT, "%.3f%n", median);
        }
    }

    private static List<Double> replay(Client client, Options options, ObjectNode run) {
        var chat = client.conversation(options);
        var body = run.deepCopy();
        var history = body.putArray("messages");
        var times = new ArrayList<Double>();
        String lastRole = "";
        for (var message : run.path("messages")) {
            String role = message.path("role").asText();
            if ("assistant".equals(role) && List.of("user", "tool").contains(lastRole)) {
                long start = System.nanoTime();
                chat.fit(Request.of(body));
                times.add((System.nanoTime() - start) / 1e6);
            }
            history.add(message);
            lastRole = role;
        }
        if (times.isEmpty()) {
            throw new IllegalArgumentException("the request has no assistant message after a user or tool message");
        }
        return times;
    }

    private static void reword(JsonNode message) {
        if (message.path("content").isArray()) {
            message.withArrayProperty("content").addObject().put("type", "text").put("text", "(warm-up)");
        } else {
            ((ObjectNode) message).put("content", message.path("content").asText("") + " (warm-up)");
        }
    }
}
