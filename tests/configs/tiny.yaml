# Every stage of a two-round campaign, as small as it goes. The numbers mean nothing.
name: tiny
device: cpu
systems: [XeXe5440]
model: {dx: 0.5}
design: {points: 16, posterior_points: 3}
events: {per_point: 6, per_job: 400, check: 40, check_points: 2, paired: 40}
surrogate: {blocks: [1, 1], growth: 4, width: 16, head_epochs: 30, epochs: 2, batch: 16}
observables: {points: 40, held_out: 5, events: 200}
emulator: {variance: 0.95, iterations: 10}
posterior: {sigma_th: 0.3, warmup: 300, draws: 500}
validation: {posterior_truths: 1, prior_truths: 2, hydro_truths: 2, hydro_events: 40, events: 40}
