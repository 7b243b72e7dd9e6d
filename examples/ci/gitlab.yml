stages: [check, deploy]

workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

default:
  artifacts:
    when: always
    paths: [report.json]
    reports:
      junit: junit.xml

check:
  stage: check
  script:
    - brine check --report report.json --junit junit.xml

dry-run:
  stage: deploy
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  environment: dry-run
  script:
    - brine --ssh-option UserKnownHostsFile=known_hosts --report report.json --junit junit.xml '*' state.apply test=True

apply:
  stage: deploy
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  environment: production
  resource_group: production
  script:
    - brine --ssh-option UserKnownHostsFile=known_hosts --report report.json --junit junit.xml '*' state.apply
